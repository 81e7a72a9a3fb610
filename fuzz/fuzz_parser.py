"""Coverage-guided fuzzing of the parser: no exception, balanced events, and one result at every chunking.

make fuzz              ten minutes
make fuzz SECONDS=60
"""

import sys

import atheris

with atheris.instrument_imports(include=["reasoning_middleware"]):
    from tests.support.soup import DIALECTS, FINISHES, FRAGMENTS, SETTINGS, same_at_these_cuts


def one_input(data):
    source = atheris.FuzzedDataProvider(data)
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
