"""The `reasoning-middleware` command."""

from __future__ import annotations

import argparse
import io
import logging
import sys
from collections.abc import Callable, Sequence

from ..profiles.servers import SERVER_NAMES
from ..recording.format import plugin_version
from ..report import logger
from .explain import explain
from .parse import parse
from .probe import probe

_KEY_HELP = "the variable that holds the key. Without it no key is sent"


def main(arguments: Sequence[str] | None = None) -> int:
    given = _command_line().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # markers are not ASCII, and not every console is UTF-8
        sys.stdout.reconfigure(errors="backslashreplace")
    level = logger.level
    logger.setLevel(logging.ERROR)  # each command prints what would be a warning, in its place
    try:
        return int(given.run(given))
    except (ValueError, ImportError) as error:
        print(f"reasoning-middleware: {error}", file=sys.stderr)
    except BrokenPipeError:  # the reader has seen enough
        return 0
    except OSError as error:
        print(f"reasoning-middleware: {error.filename or 'output'}: {error.strerror}", file=sys.stderr)
    finally:
        logger.setLevel(level)
    return int(given.error_status)


def _replay(given: argparse.Namespace) -> int:
    from .recordings import replay

    return replay(given)


def _report(given: argparse.Namespace) -> int:
    from .recordings import report

    return report(given)


def _doctor(given: argparse.Namespace) -> int:
    from .doctor import doctor  # it brings jsonschema, which the other commands do without

    return doctor(given)


def _between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not between {least} and {most}")
        return int(text)

    return number


def _command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="reasoning-middleware", description="Look into a server, a model or your traffic."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {plugin_version()}")
    parser.set_defaults(error_status=1)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("doctor", help="examine a running server, and print the config that mends its faults")
    command.add_argument("url", metavar="URL", help="an OpenAI-compatible base URL, such as http://localhost:8000/v1")
    command.add_argument("--model", required=True, metavar="NAME", help="as the server knows it")
    command.add_argument("--key-env", metavar="VARIABLE", help=_KEY_HELP)
    long_prompt = "the size of the prompt that shows silent truncation (%(default)s). 0 skips that check"
    command.add_argument("--long-prompt", type=_between(0, 1_000_000), default=6000, metavar="TOKENS", help=long_prompt)
    command.add_argument(
        "--timeout", type=_between(1, 86_400), default=600, metavar="SECONDS", help="for each request (%(default)s)"
    )
    command.add_argument("--json", action="store_true", help="print JSON")
    command.set_defaults(run=_doctor)

    command = commands.add_parser("parse", help="show the reasoning, text, calls and diagnostics in raw output")
    command.add_argument(
        "file",
        nargs="?",
        default="-",
        metavar="FILE",
        help="the model's text, a JSON body or an SSE capture (default: standard input)",
    )
    command.add_argument("--model", metavar="M", help="the model that wrote it")
    command.add_argument("--tools", metavar="FILE", help="JSON: the request, or its tools. Without it no call is read")
    command.add_argument("--dialect", metavar="D", help="a built-in dialect or a dialect file")
    command.add_argument("--finish-reason", default="stop", choices=("stop", "length"), help="how the reply ended")
    command.add_argument("--json", action="store_true", help="print JSON")
    command.set_defaults(run=parse)

    recording = "a recording's folder, or one of its files"
    command = commands.add_parser("replay", help="run recorded turns through this version, and list those that differ")
    command.add_argument("path", metavar="PATH", help=recording)
    command.add_argument("--id", help="tell the story of the turn with this call id or run id")
    command.add_argument("--config", metavar="FILE", help="other options: a proxy's config, or YAML with just options")
    command.add_argument("--json", action="store_true", help="print the recorded lines, as for a bug report")
    command.set_defaults(run=_replay, error_status=2)

    command = commands.add_parser("report", help="add recorded turns up: what was rescued, and at what cost")
    command.add_argument("path", metavar="PATH", help=recording)
    command.add_argument("--html", metavar="FILE", help="write a page with a chart and the turns")
    command.add_argument("--json", action="store_true", help="print JSON")
    command.set_defaults(run=_report, error_status=2)

    command = commands.add_parser("explain", help="show the dialect, history rule and thinking controls of a model")
    command.add_argument("model", metavar="MODEL", help="a name, such as hosted_vllm/Qwen/Qwen3-8B")
    command.add_argument("--server", default="auto", choices=SERVER_NAMES, help="as the server option")
    command.set_defaults(run=explain)

    command = commands.add_parser("probe", help="derive a dialect from a chat template")
    sources = "a .jinja file, tokenizer_config.json, model folder, .gguf, Hugging Face id or llama.cpp server's URL"
    command.add_argument("source", metavar="SOURCE", help=sources)
    command.add_argument("-o", "--output", metavar="FILE", help="write the dialect file here")
    command.add_argument("--key-env", metavar="VARIABLE", help=_KEY_HELP)
    command.set_defaults(run=probe)
    return parser
