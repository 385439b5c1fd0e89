PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo inspect test lint bench docs

demo: $(VENV)/has-ai
	$(BIN)/python -m examples.demo

inspect: $(VENV)/has-ai $(VENV)/has-service
	$(BIN)/saa-graph serve examples.demo:build_graph --open $(ARGS)

# Many tests start Python, which may be set to write no bytecode.
test: $(VENV)/has-test
	$(BIN)/python -m compileall -q saa_graph
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

docs: $(VENV)/has-docs
	$(BIN)/python docs/reference.py site

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
