PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tests cover every strategy that is installed. CI adds smac. `make test-gp` adds gp, whose torch is a 3 GB download.
EXTRAS ?= dask,cmaes,hyperopt,flaml
ARGS ?=

comma := ,
INSTALLED := $(VENV)/installed
READY := $(VENV)/ready-$(subst $(comma),-,$(EXTRAS))
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt
TREE := build/tree

.PHONY: study test test-gp lint docs reference speed

study: $(INSTALLED)
	$(BIN)/tunebench run $(ARGS)

test: $(READY)
	$(BIN)/pytest --benchmark-disable --numprocesses=auto --maxprocesses=4 $(ARGS)

test-gp:
	$(MAKE) test EXTRAS=gp ARGS='tests/strategies tests/benchmarks -k "optuna-gp"'

# mypy and import-linter cannot follow the mapping of three folders onto one package, so they read a copy.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(TREE) && mkdir -p $(TREE) && cp -R bench $(TREE)/tunebench && cp -R strategies datasets $(TREE)/tunebench
	cd $(TREE) && '$(abspath $(BIN))/mypy' --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p tunebench
	cd $(TREE) && '$(abspath $(BIN))/lint-imports' --no-cache ../../pyproject.toml

docs: $(INSTALLED)
	$(BIN)/python docs/generate_reference.py

reference: $(INSTALLED)
	rm -rf reports/reference
	$(BIN)/tunebench run --repeats 20 --out reports/reference

speed: $(INSTALLED)
	$(BIN)/python -m tunebench.benchmarks.speed $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml requirements.txt | $(BIN)/python
	$(PIP) --only-binary :all: --editable .
	touch $@

$(READY): pyproject.toml requirements.txt | $(BIN)/python
	$(PIP) --editable '.[dev,$(EXTRAS)]'
	touch $@ $(INSTALLED)

include bench/benchmarks.mk
