"""`reasoning-middleware doctor`: what is wrong with a deployment, the config that mends it, and the proof."""

from __future__ import annotations

import json
import sys
from argparse import Namespace

from ..checks import Json
from ..doctor.checks import Verdict
from ..doctor.endpoint import Endpoint, Unreachable
from ..doctor.examination import Examination, examine
from ..doctor.routes import PREFIX
from ..keys import explain_unauthorized, read_key
from .display import GREEN, YELLOW, as_json, row

_NAME_WIDTH, _RESULT_WIDTH = 27, 12


def doctor(given: Namespace) -> int:
    endpoint = Endpoint(given.url, read_key(given.key_env), given.timeout, lambda: _progress("."))
    try:
        found = examine(endpoint, given.model, given.long_prompt, lambda step: _progress(f"\n{step} "))
    except Unreachable as error:
        print(f"\nreasoning-middleware: {endpoint.without_key(str(error))}", file=sys.stderr)
        return 2
    _progress(f"\n{endpoint.request_count} requests\n\n")
    if given.json:
        if found.is_unauthorized:
            print(explain_unauthorized(given.key_env), file=sys.stderr)
        print(json.dumps(_as_data(found, endpoint, given.model), indent=2))
    else:
        _print_report(found, endpoint.base_url, given.model, given.key_env)
    return 0 if found.is_healthy else 1


def _progress(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


def _as_data(found: Examination, endpoint: Endpoint, model: str) -> Json:
    def data(verdict: Verdict) -> Json:
        return {"result": verdict.result, "note": verdict.note, "blame": verdict.blame or None}

    checks = [
        {"name": name, "raw": data(raw), "normalized": data(normalized), "configured": data(configured)}
        for name, raw, normalized, configured in found.rows
    ]
    about = {"url": endpoint.base_url, "model": model, "requests": endpoint.request_count}
    return {**about, "ok": found.is_healthy, "findings": found.findings, "checks": checks, "options": found.options}


def _print_report(found: Examination, url: str, model: str, key_env: str | None) -> None:
    for topic, finding in found.findings.items():
        row(topic, finding, width=_NAME_WIDTH)
    print()
    row("check", f"{'raw':{_RESULT_WIDTH}}normalized", width=_NAME_WIDTH)
    for name, raw, normalized, _ in found.rows:
        results = f"{raw.result:{_RESULT_WIDTH}}{normalized.result:{_RESULT_WIDTH}}"
        told = normalized if normalized.result == "failed" else raw
        row(name, f"{results}{_explained(told)}".rstrip(), _colour(normalized), _NAME_WIDTH)
    if found.findings:
        _print_config(found.options, url, model, key_env)
    again = [each for each in found.rows if any(verdict.result == "failed" for verdict in each[1:])]
    if again and found.findings:
        print("\nWith that config:\n")
        for name, *_, verdict in again:
            row(name, f"{verdict.result:{_RESULT_WIDTH}}{_explained(verdict)}".rstrip(), _colour(verdict), _NAME_WIDTH)
    print(f"\n{explain_unauthorized(key_env) if found.is_unauthorized else _conclusion(found)}")


def _explained(verdict: Verdict) -> str:
    return f"{verdict.blame}: {verdict.note}" if verdict.blame else verdict.note


def _colour(verdict: Verdict) -> str:
    return {"ok": GREEN, "failed": YELLOW}.get(verdict.result, "")


def _conclusion(found: Examination) -> str:
    blames = {row.configured.blame for row in found.rows if row.configured.result == "failed"}
    if not found.findings:
        return "The server refuses a plain request. Check the address, the model's name and --key-env."
    if blames == {"model"}:
        return "The server does its part with that config, and the model still fails. Try a stronger one."
    return "No option mends the server's faults above." if blames else "All works with that config."


def _print_config(options: Json, url: str, model: str, key_env: str | None) -> None:
    # With no api_key at all, both hosts would send OPENAI_API_KEY to this address.
    yaml_key, python_key = (f"os.environ/{key_env}", f"os.environ[{key_env!r}]") if key_env else ("unused", "'unused'")
    params = {"model": PREFIX + model, "api_base": url, "api_key": yaml_key}
    # JSON is YAML too, and keeps any name a string.
    print(f"\nIn a LiteLLM config:\n\nmodel_list:\n  - model_name: {as_json(model)}")
    print(f"    litellm_params: {as_json(params)}")
    if options:
        print(f"    model_info:\n      reasoning_middleware: {json.dumps(options)}")
    print("litellm_settings:\n  callbacks: [litellm_reasoning.handler]")
    arguments = "".join(f", {name}={value!r}" for name, value in options.items())
    print("\nIn LangChain:\n")
    if key_env:
        print("import os")
    print("from langchain_openai import ChatOpenAI\nfrom langchain_reasoning import with_reasoning\n")
    print(f"model = ChatOpenAI(model={model!r}, base_url={url!r}, api_key={python_key})")
    print(f"model = with_reasoning(model{arguments})")
