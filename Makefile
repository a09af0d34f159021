PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

# Packages are installed without bytecode, which is quick. Each module is then compiled once, when first used.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo kernels test test-slow lint wheel

demo: $(VENV)/.bocage
	$(BIN)/bocage fit src/bocage/data/titanic.csv --target survived

# Compiled once, and then shared by every process of the tests. Those that are up to date are kept.
kernels: $(VENV)/.bocage
	$(BIN)/python building/precompile.py --host-only

test: $(VENV)/.tools kernels
	$(BIN)/python -m pytest -n auto --maxprocesses 4 -m "not slow"

# Real clusters, pages in a browser, the feature matrix, the kernels checked or uncompiled, and the examples.
test-slow: $(VENV)/.tools kernels
	$(BIN)/python -m pytest -m slow

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A built wheel must work alone, outside the checkout, without any extra, on the oldest dependencies, and
# compile nothing. Building it leaves its kernels in the checkout.
wheel: $(VENV)/.tools
	$(BIN)/python .ci/check_wheel.py

$(VENV)/.bocage: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable .
	touch $@

$(VENV)/.tools: $(VENV)/.bocage
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@
