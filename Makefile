PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
PEERS := --peer-python .peers/bin/python

.PHONY: demo test lint docs bench

demo: .venv/.installed
	$(BIN)/twinloop run basic-dml

test: .venv/.installed-dev
	$(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/python docs/generate.py

bench: .venv/.installed .peers/.installed
	$(BIN)/python benchmarks/round.py $(PEERS)
	$(BIN)/python benchmarks/sweep.py $(PEERS)
	$(BIN)/python benchmarks/evasion.py $(PEERS)
	PYTHONPATH=simulator .peers/bin/python benchmarks/aggregators.py
	$(BIN)/python benchmarks/bootstrap.py
	$(BIN)/python benchmarks/mlprior.py
	$(BIN)/python benchmarks/allocator.py
	$(BIN)/python benchmarks/loading.py
	$(BIN)/python benchmarks/commands.py

.venv/.installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

# scipy-stubs is installed apart, because its limit on optype would hold NumPy back.
.venv/.installed-dev: .venv/.installed
	$(PIP) --editable '.[dev]'
	$(PIP) --no-deps scipy-stubs
	touch $@

.peers/.installed: benchmarks/peers.txt .python-version
	$(PYTHON) -m venv .peers
	.peers/bin/pip install --quiet --requirement $<
	.peers/bin/pip install --quiet --no-deps --ignore-requires-python byzfl==0.0.11 pfl==0.6.0
	touch $@
