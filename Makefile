ifeq ($(OS),Windows_NT)
PYTHON ?= py -3
BIN = .venv/Scripts
else
PYTHON ?= python3
BIN = .venv/bin
endif

.PHONY: run setup setup-dev test bench examples

run:
	@$(PYTHON) scripts/start.py

setup:
	@$(PYTHON) scripts/start.py setup

setup-dev:
	@$(PYTHON) scripts/start.py setup --dev

test: export OMP_NUM_THREADS = 1
test: setup-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

bench: setup-dev
	$(BIN)/python -m benchmarks

examples: setup
	$(BIN)/python scripts/make_examples.py
