# Each target sets up what it needs, inside this folder. PYTHON picks the interpreter; ARGS go to the program.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
PYTEST := $(BIN)/python -m pytest -q --numprocesses 2 --dist loadfile

.PHONY: demo test test-core test-slow test-live test-servers test-vllm test-sglang test-clients test-frameworks test-litellm lint bench eval fuzz simulate docs

# With your own server: make demo ARGS="--server http://localhost:8000/v1 --model Qwen/Qwen3-8B"
demo: $(VENV)/.demo
	@$(BIN)/python -m examples.demo $(ARGS)

test: $(VENV)/.dev
	$(PYTEST) -m "not slow" $(ARGS)

# The core alone, with neither host, and without the pytest plugins that the hosts bring along.
test-core: $(VENV)/.dev
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(PYTEST) -p xdist -p asyncio -m "not slow" tests/core $(ARGS)

# The examples, the demo, long sweeps, and whatever else starts a proxy or a program of its own.
test-slow: $(VENV)/.dev
	$(PYTEST) -m slow --dist load $(ARGS)

# A real model in llama-server, a real Redis and a real Postgres. What is missing is downloaded into .cache/ on the first run.
test-live: $(VENV)/.dev $(VENV)/.live
	$(BIN)/python -m pytest -q -o addopts= tests/live $(ARGS)

# vLLM's and SGLang's real front ends, with a script in place of the model. Each test takes one way in, by turns.
# They need Python 3.11 and 3 GB, or 6 with a CUDA build of PyTorch. ARGS=--all-ways takes six times as long.
test-servers: test-vllm test-sglang

test-vllm test-sglang: test-%: $(VENV)/.dev $(VENV)/.live .cache/%/.installed
	$(BIN)/python -m pytest -q -o addopts= tests/servers --server $* $(ARGS)

FRONTS := tests/servers/fronts
.cache/vllm/.installed: $(FRONTS)/vllm.txt $(FRONTS)/vllm-no-deps.txt | $(BIN)/uv
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet torch==2.13.0
	$(BIN)/uv pip install --quiet --python $(@D) --no-deps -r $(FRONTS)/vllm-no-deps.txt
	$(BIN)/uv pip install --quiet --python $(@D) -r $(FRONTS)/vllm.txt
	@touch $@

# It takes PyTorch and much else from vLLM's environment.
.cache/sglang/.installed: $(FRONTS)/sglang.txt $(FRONTS)/sglang-no-deps.txt .cache/vllm/.installed
	$(BIN)/python -m venv $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --no-deps -r $(FRONTS)/sglang-no-deps.txt
	$(BIN)/uv pip install --quiet --python $(@D) -r $(FRONTS)/sglang.txt
	echo $(CURDIR)/.cache/vllm/lib/python*/site-packages > $$(echo $(@D)/lib/python*/site-packages)/vllm.pth
	@touch $@

# Codex CLI, opencode and Vercel's AI SDK, from npm, through the proxy. It needs Node.js, and is not part of CI.
test-clients: $(VENV)/.dev tests/clients/node_modules/.installed
	$(BIN)/python -m pytest -q -o addopts= tests/clients $(ARGS)

tests/clients/node_modules/.installed: tests/clients/package.json
	cd tests/clients && npm install --no-package-lock --no-audit --no-fund
	@touch $@

# The docs' recipes, from a wheel that is installed outside the checkout. Not part of CI.
test-frameworks: $(VENV)/.dev
	$(PYTEST) -o addopts= tests/frameworks $(ARGS)

OLDEST ?= 'litellm[proxy]==1.108.22'
NEWEST ?= 'litellm[proxy]'
test-litellm: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .cache/litellm
	$(BIN)/uv pip install --quiet --compile-bytecode --python .cache/litellm -e '.[dev]' $(OLDEST)
	.cache/litellm/bin/python -m pytest -q --numprocesses 2 --dist loadfile tests/litellm_adapter $(ARGS)
	$(BIN)/uv pip install --compile-bytecode --python .cache/litellm --upgrade-package litellm $(NEWEST)
	.cache/litellm/bin/python -m pytest -q --numprocesses 2 --dist loadfile tests/litellm_adapter $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The peers' dependencies conflict with LiteLLM's, so they get an environment of their own.
bench: $(VENV)/.dev $(VENV)/.bench
	PEERS_PYTHON=$(VENV)/peers/bin/python $(BIN)/python -m benchmarks $(ARGS)

# Real tasks on a real model, with the plugin and without. It resumes; docs/evaluation.md has the arguments.
eval: $(VENV)/.dev $(VENV)/.live
	@$(BIN)/python -m evals $(ARGS)

SECONDS ?= 600
fuzz: $(VENV)/.dev $(VENV)/.fuzz
	mkdir -p .cache/corpus
	$(BIN)/python -m fuzz.fuzz_parser .cache/corpus -max_len=64 -max_total_time=$(SECONDS) -artifact_prefix=.cache/

# Simulated turns, and how many broke each invariant. ARGS="--turns 1000000" runs more, and "--seed N" tells one.
simulate: $(VENV)/.dev
	$(BIN)/python -m tests.simulation --jobs 2 $(ARGS)

docs: $(VENV)/.dev
	$(BIN)/python -m tests.support.generated_docs

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

$(VENV)/.dev: pyproject.toml | $(BIN)/uv
	$(INSTALL) -e '.[dev]'
	@touch $@

$(VENV)/.demo: pyproject.toml | $(BIN)/uv
	$(INSTALL) -e '.[proxy,langchain]' --group demo
	@touch $@

$(VENV)/.bench: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(VENV)/peers
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(VENV)/peers/bin/python -e . --group bench
	@touch $@

$(VENV)/.live $(VENV)/.fuzz: $(VENV)/.%: pyproject.toml | $(VENV)/.dev
	$(INSTALL) -e '.[dev]' --group $*
	@touch $@
