# Every target sets up what it needs, so each works on a fresh clone.
#   make serve ARGS="--port 9000"
#   make test EXTRAS=sentence-transformers ARGS="-k erasure"
# `make test` leaves out the tests marked slow, unless ARGS names their file or has `-m slow`.

PYTHON ?= python3
EXTRAS ?=
ARGS ?=
TEST_ARGS := $(or $(ARGS),--numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder)
BOTH_TIERS := -m 'slow or not slow'

# The tests start the command many times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

BIN := .venv/bin
CLIENT_EXTRAS := langgraph,adk,openai-agents,anthropic,chroma,memcached,pinecone,qdrant,redis
comma := ,
# One stamp for each extra, so that asking for fewer of them later installs nothing.
installed = $(addprefix .venv/installed-,$(1) $(subst $(comma), ,$(EXTRAS)))

.PHONY: serve test test-all test-lowest lint check client-types venv
.NOTPARALLEL:

serve: $(call installed,base)
	@exec $(BIN)/memsteward serve $(ARGS)

test: $(call installed,dev)
	$(BIN)/python -m pytest $(TEST_ARGS)

test-all: $(call installed,dev)
	$(BIN)/python -m pytest $(BOTH_TIERS) $(TEST_ARGS)

# Every direct dependency at its lower bound, in an environment made afresh.
test-lowest: .venv/installed-uv
	$(BIN)/uv venv --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --python .venv/lowest --resolution lowest-direct \
		--editable '.[dev,traces$(if $(EXTRAS),$(comma)$(EXTRAS))]' --editable './client[$(CLIENT_EXTRAS)]'
	.venv/lowest/bin/python -m pytest $(BOTH_TIERS) $(TEST_ARGS)

lint: $(call installed,dev)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

# After a change to the API.
client-types: $(call installed,base)
	cd client-ts && npm install --ignore-scripts && PATH="$(CURDIR)/$(BIN):$$PATH" npm run types

venv: $(BIN)/pip

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 6))' 2>/dev/null || { \
		echo "memsteward needs Python 3.11 to 3.14, which '$(PYTHON)' is not;" \
			"name one, as in: make $(MAKECMDGOALS) PYTHON=python3.13" >&2; exit 1; }
	@$(PYTHON) scripts/check_platform.py
	$(PYTHON) -m venv .venv

.venv/installed-base: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml client/pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check \
		--editable '.[dev]' --editable './client[$(CLIENT_EXTRAS)]'
	@touch $@ .venv/installed-base

.venv/installed-uv: | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check 'uv>=0.8'
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check --editable '.[$*]'
	@touch $@ .venv/installed-base
