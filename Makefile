# Each target sets up what it needs, inside this folder. PYTHON picks the interpreter; ARGS go to the program.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python

.PHONY: demo test test-live lint bench

# With your own server: make demo ARGS="--server http://localhost:8000/v1 --model Qwen/Qwen3-8B"
demo: $(VENV)/.demo
	@$(BIN)/python -m examples.demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest -q $(ARGS)

# A real model in llama-server, and a real Redis. Both are downloaded into .cache/ on the first run.
test-live: $(VENV)/.dev $(VENV)/.live
	$(BIN)/python -m pytest -q -o addopts= tests/live $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.dev $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

$(VENV)/.dev: pyproject.toml | $(BIN)/uv
	$(INSTALL) -e '.[dev]'
	@touch $@

$(VENV)/.demo: pyproject.toml | $(BIN)/uv
	$(INSTALL) -e '.[proxy,langchain]' --group demo
	@touch $@

$(VENV)/.live $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(VENV)/.dev
	$(INSTALL) -e '.[dev]' --group $*
	@touch $@
