"""`make eval`: runs what has no result yet, and prints the table."""

import asyncio
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from tests.support.proxy import StartFailed, free_port

from . import runner
from .arguments import parse_arguments
from .cache import cache_folder
from .model.models import MODELS
from .model.servers import SERVERS, exit_on_sigterm
from .plan import Plan, Sample
from .relay.server import Relay
from .relay.store import ReplyStore
from .results import file_name
from .setting import Setting
from .table import compared, comparison, row, table


def main(words: Sequence[str] | None = None) -> None:
    arguments = parse_arguments(words)
    setting = Setting(arguments.server, arguments.model, arguments.prefix.rstrip("/"), arguments.stream)
    sample = Sample(arguments.suites, arguments.count, arguments.offset, arguments.seed)
    plans = [Plan(arm, setting, sample, cache_folder() / "results") for arm in arguments.arms]
    if arguments.redo:
        for plan in plans:
            plan.start_over()
    has_work = any(plan.to_do() for plan in plans)
    if has_work and not arguments.report:
        _run(plans, setting, arguments)
    print(table(_rows(plans, setting, sample)))
    if arguments.compare:
        print(f"\n{comparison(_comparisons(plans, sample))}")


def _run(plans: Sequence[Plan], setting: Setting, arguments: Namespace) -> None:
    store = ReplyStore(cache_folder() / "replies" / file_name(setting.server))
    with _model_server(arguments) as url:
        relay = Relay(url.rstrip("/").removesuffix("/v1"), store, arguments.key_env)
        asyncio.run(runner.run(plans, setting, relay, arguments.relay_port, arguments.jobs))


def _model_server(arguments: Namespace) -> AbstractContextManager[str]:
    if arguments.url:
        return nullcontext(arguments.url)
    return SERVERS[arguments.server](MODELS[arguments.model], free_port(), arguments.jobs)


def _rows(plans: Sequence[Plan], setting: Setting, sample: Sample) -> Iterator[str]:
    server = f"{setting.server}, streamed" if setting.stream else setting.server
    for suite in sample.suites:
        for plan in plans:
            if results := plan.done(suite):
                yield row(setting.model, server, suite, plan.arm.label, results)


def _comparisons(plans: Sequence[Plan], sample: Sample) -> Iterator[str]:
    first, *others = plans
    for suite in sample.suites:
        for plan in others:
            if pairs := plan.beside(first, suite):
                yield compared(suite, plan.arm.label, first.arm.label, pairs)


if __name__ == "__main__":
    exit_on_sigterm()
    try:
        main()
    except (ConnectionError, StartFailed) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes.")
