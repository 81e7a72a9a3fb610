"""Coverage-guided fuzzing of the parser: no exception, balanced events, and one result at every chunking;
no quoted call runs, and a value comes back exactly or not at all.

make fuzz              ten minutes
make fuzz SECONDS=60
"""

import sys

import atheris

with atheris.instrument_imports(include=["reasoning_middleware"]):
    from tests.support.oracles import WITH_CALLS, quoted_call_never_runs, value_is_exact_or_absent
    from tests.support.soup import DIALECTS, FINISHES, FRAGMENTS, SETTINGS, same_at_these_cuts


class Choices:
    """Draws from the fuzzer's bytes, so that a small change to them is a small change to the reply."""

    def __init__(self, source):
        self._source = source

    def randrange(self, start, stop=None):
        low, high = (0, start) if stop is None else (start, stop)
        return self._source.ConsumeIntInRange(low, high - 1)

    def choice(self, options):
        return options[self.randrange(len(options))]


def one_input(data):
    source = atheris.FuzzedDataProvider(data)
    if oracle := source.PickValueInList([quoted_call_never_runs, value_is_exact_or_absent] * 2 + [None]):
        oracle(Choices(source), source.PickValueInList(WITH_CALLS))
    else:
        read_soup(source)


def read_soup(source):
    number = source.ConsumeIntInRange(0, len(DIALECTS) - 1)
    settings, finish = source.PickValueInList(SETTINGS), source.PickValueInList(FINISHES)
    step = source.ConsumeIntInRange(2, 40)
    text = ""
    while source.remaining_bytes():
        action = source.ConsumeIntInRange(0, 9)
        if action < 7:
            text += source.PickValueInList(FRAGMENTS[number])
        elif action == 7:
            text += source.ConsumeUnicode(4)
        elif action == 8:
            text = text[: -source.ConsumeIntInRange(1, 30)]
        else:
            text += source.PickValueInList(source.PickValueInList(FRAGMENTS))
    for size in (1, step):
        same_at_these_cuts(text, list(range(size, len(text), size)), finish, dialect=DIALECTS[number], **settings)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
