ifeq ($(OS),Windows_NT)
PYTHON ?= py -3
BIN = .venv/Scripts
else
PYTHON ?= python3
BIN = .venv/bin
endif

.PHONY: run setup setup-dev programs style types pytest test bench examples

run:
	@$(PYTHON) scripts/start.py

setup:
	@$(PYTHON) scripts/start.py setup

setup-dev:
	@$(PYTHON) scripts/start.py setup --dev

programs:
	@$(PYTHON) scripts/install_programs.py apt

style:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

types:
	$(BIN)/mypy

pytest: export OMP_NUM_THREADS = 1
pytest:
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

test:
	@$(MAKE) --no-print-directory -j 2 setup-dev programs
	@$(BIN)/python scripts/install_programs.py playwright
	@$(MAKE) --no-print-directory -j 2 style types pytest

bench: setup-dev
	$(BIN)/python -m benchmarks

examples: setup
	$(BIN)/python scripts/make_examples.py
