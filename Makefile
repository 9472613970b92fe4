PYTHON ?= python3
BIN := .venv/bin

# Tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint speed installs

demo: .venv/installed
	$(BIN)/tallyhop demo

test: .venv/installed-dev
	$(BIN)/python -m pytest -n logical --maxprocesses 4 -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/python -m pytest -n logical --maxprocesses 4 -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The peer's retriever asks for an older PyStemmer than Tallyhop does, and works with the newer one.
speed: .venv/installed
	$(BIN)/python -m pip install --quiet "bm25s>=0.3,<0.4"
	$(BIN)/python -m pip install --quiet --no-deps "llama-index-retrievers-bm25>=0.8,<0.9"
	$(BIN)/python benchmarks/speed.py $(ARGS)

installs: .venv/installed
	$(BIN)/python -m pip install --quiet "uv>=0.9,<1"
	$(BIN)/python .ci/installs.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev,serve,mcp,local,anthropic,ollama]"
	touch $@ .venv/installed
