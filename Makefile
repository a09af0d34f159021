PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

# Packages are installed without bytecode, which is quick. Each module is then compiled once, when first used.
unexport PYTHONDONTWRITEBYTECODE

# A file's tests stay in one process, which makes the models that they share only once.
# There is a process for each core, so threads that spin while they wait would only slow the others.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --dist loadfile

.PHONY: demo kernels test test-slow lint wheel

demo: $(VENV)/.bocage
	$(BIN)/bocage fit src/bocage/data/titanic.csv --target survived

# Compiled once, and then shared by every process of the tests. Those that are up to date are kept.
kernels: $(VENV)/.bocage
	$(BIN)/python building/precompile.py --host-only

test: $(VENV)/.tools kernels
	$(PYTEST) --maxprocesses 4 -m "not slow"

# Clusters, browsers, PostgreSQL, new interpreters, simulations and sweeps. Each process starts its own servers.
# The tests that kill and restart workers depend on Dask's timeouts, so they run alone.
test-slow: $(VENV)/.tools kernels
	$(PYTEST) --maxprocesses 2 -m slow --ignore tests/cluster/test_workers.py
	$(BIN)/python -m pytest tests/cluster/test_workers.py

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
