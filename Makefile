ifeq ($(OS),Windows_NT)
PYTHON ?= py -3
BIN = .venv/Scripts
else
PYTHON ?= python3
BIN = .venv/bin
endif

.PHONY: run setup setup-dev programs style types test bench examples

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

test: export OMP_NUM_THREADS = 1
test:
	@$(MAKE) --no-print-directory -j 2 setup-dev programs
	@$(BIN)/python scripts/install_programs.py playwright
	@$(MAKE) --no-print-directory -j 2 types style
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

bench: setup-dev
	$(BIN)/python -m benchmarks

examples: setup
	$(BIN)/python scripts/make_examples.py
