"""The same requests, raw and normalized: through a real LiteLLM proxy, a LangChain chain and an agent."""

from __future__ import annotations

import argparse
import shutil
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

import openai
from langchain.agents import create_agent
from langchain_core.exceptions import OutputParserException
from langchain_core.output_parsers import JsonOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI

from langchain_reasoning import HistoryCleaner, ReasoningExtractor, ReasoningMiddleware
from reasoning_middleware import cli
from reasoning_middleware.keys import explain_unauthorized, read_key
from reasoning_middleware.recording.store import flush
from tests.support.model_server import ModelServer
from tests.support.proxy import PLUGIN, deployment, running_proxy

from .script import AGENT_TASK, CHAIN_HISTORY, CHAIN_QUESTION, TIDES, TOOL_QUESTION, TOOLS, replay

FOLDER = Path(".cache/demo")
RECORDING = {"record": str(FOLDER.absolute()), "record_when": "always"}


def show(title: str, **fields: object) -> None:
    print(f"\n  {title}")
    for name, value in fields.items():
        print(f"    {name:<18} {value!r}")


def ask_with_tools(title: str, base_url: str, key: str, model: str) -> None:
    client = openai.OpenAI(base_url=base_url, api_key=key)
    messages = [{"role": "user", "content": TOOL_QUESTION}]
    choice = client.chat.completions.create(model=model, messages=messages, tools=TOOLS).choices[0]
    show(
        title,
        reasoning_content=getattr(choice.message, "reasoning_content", None),
        content=choice.message.content,
        tool_calls=[f"{call.function.name}({call.function.arguments})" for call in choice.message.tool_calls or ()],
        finish_reason=choice.finish_reason,
    )


def through_the_proxy(base_url: str, key: str, model: str) -> None:
    print(f"1. The OpenAI client asks, with a tool on offer: {TOOL_QUESTION}")
    ask_with_tools("Raw, from the model server", base_url, key, model)
    print(f"\n  Starting a LiteLLM proxy with `callbacks: [{PLUGIN}]` ...", flush=True)
    config = {
        "model_list": [deployment("demo", f"hosted_vllm/{model}", base_url, api_key="os.environ/MODEL_SERVER_KEY")],
        "litellm_settings": {"callbacks": [PLUGIN]},
        "callback_settings": {"reasoning_middleware": RECORDING},
    }
    with running_proxy(config, env={"MODEL_SERVER_KEY": key}) as proxy:
        ask_with_tools("Normalized, through the proxy", proxy.base_url, proxy.key, "demo")


def through_a_chain(base_url: str, key: str, model: str) -> None:
    print(f"\n2. A chain asks, with an earlier turn in its history: {CHAIN_QUESTION}")
    prompt = ChatPromptTemplate([("placeholder", "{history}"), ("user", "{question}")])
    chat = ChatOpenAI(model=model, base_url=base_url, api_key=key)
    cleaner, extractor, parser = (
        HistoryCleaner(base_model=model),
        ReasoningExtractor(base_model=model, **RECORDING),
        JsonOutputParser(),
    )
    inputs = {"history": CHAIN_HISTORY, "question": CHAIN_QUESTION}
    for title, before, chain in (
        ("Raw: prompt | model | parser", prompt, prompt | chat | parser),
        (
            "Normalized: prompt | HistoryCleaner() | model | ReasoningExtractor() | parser",
            prompt | cleaner,
            prompt | cleaner | chat | extractor | parser,
        ),
    ):
        try:
            result = chain.invoke(inputs)
        except OutputParserException:
            result = "OutputParserException"
        show(title, earlier_turn_sent=before.invoke(inputs).messages[1].content, result=result)


def get_tide(port: str) -> str:
    """The time of the next high tide in a port."""
    return TIDES.get(port, "unknown")


def through_an_agent(base_url: str, key: str, model: str) -> None:
    print(f"\n3. An agent asks, and the bundled server refuses its tools: {AGENT_TASK}")
    chat = ChatOpenAI(model=model, base_url=base_url, api_key=key)
    for title, middleware in (
        ("Without the middleware", []),
        ("With ReasoningMiddleware()", [ReasoningMiddleware(**RECORDING)]),
    ):
        try:
            messages = create_agent(chat, [get_tide], middleware=middleware).invoke({"messages": [AGENT_TASK]})[
                "messages"
            ]
        except openai.BadRequestError as error:
            show(title, error=error.message)
            continue
        calls = [f"{call['name']}({call['args']})" for each in messages for call in getattr(each, "tool_calls", ())]
        show(title, calls_run=calls, answer=messages[-1].text)


def in_a_report() -> None:
    command = ["report", str(FOLDER), "--html", str(FOLDER / "report.html")]
    print(f"\n4. Those turns were recorded: reasoning-middleware {' '.join(command)}\n")
    flush()
    cli.main(command)


def main() -> None:
    flags = argparse.ArgumentParser(prog="make demo ARGS=", description=__doc__)
    flags.add_argument("--server", metavar="URL", help="your own OpenAI-compatible server, up to and with /v1")
    flags.add_argument("--model", default="Qwen/Qwen3-8B", help="the model's name on it (default: %(default)s)")
    flags.add_argument("--key-env", metavar="VARIABLE", help="the variable that holds its key. Without it none is sent")
    given = flags.parse_args()
    try:
        key = read_key(given.key_env) or "unused"  # given no key, the clients would send OPENAI_API_KEY
    except ValueError as error:
        flags.error(str(error))
    for stop in (signal.SIGTERM, signal.SIGHUP):  # leave by the way that stops the proxy
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    shutil.rmtree(FOLDER, ignore_errors=True)
    with ExitStack() as stack:
        base_url = given.server
        if base_url is None:
            server = stack.enter_context(ModelServer())
            server.script(replay)
            base_url = server.base_url
        try:
            for part in (through_the_proxy, through_a_chain, through_an_agent):
                part(base_url, key, given.model)
        except openai.AuthenticationError:  # the server's own words may quote the key
            raise SystemExit(f"\n{base_url} answered 401. {explain_unauthorized(given.key_env)}") from None
        except openai.APIError as error:
            raise SystemExit(f"\nThe request to {base_url} failed: {error}") from None
    in_a_report()


if __name__ == "__main__":
    main()
