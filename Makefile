PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS ?= $(basename $(notdir $(wildcard tools/bench_*.py))) soak chaos

.PHONY: run test lint bench bytecode

run: .venv/runtime
	@exec $(BIN)/threadline demo

# Six workers, since many tests wait on timers. They share the test modules that they compile.
test: bytecode
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 6 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# One that misses its target does not stop the rest.
bench: bytecode
	@status=0; for each in $(BENCHMARKS); do echo "== $$each"; $(BIN)/python -m tools.$$each || status=1; done; exit $$status

# As an install would. Under PYTHONDONTWRITEBYTECODE, each of a thousand processes would compile the source again.
bytecode: .venv/dev
	@$(BIN)/python -m compileall -q actors bridge routing

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Threadline needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/runtime: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[personas]'
	@touch $@

.venv/dev: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/runtime
