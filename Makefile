PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/runtime
	@exec $(BIN)/threadline demo

test: .venv/dev
	$(BIN)/pytest -q -n 3

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Threadline needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/runtime: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[personas]'
	@touch $@

.venv/dev: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/runtime
