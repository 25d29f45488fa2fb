PYTHON ?= python3
BIN = .venv/bin

.PHONY: run setup test bench examples

run: setup
	$(BIN)/leaklab app

setup: .venv/.ready

test: .venv/.ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

bench: .venv/.ready-dev
	$(BIN)/python -m benchmarks

examples: setup
	$(BIN)/python scripts/make_examples.py

.venv/.ready: requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@

.venv/.ready-dev: .venv/.ready requirements-dev.txt
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@
