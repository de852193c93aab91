PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
THERMOCOUPLE := examples/thermocouple_j.csv --domain -210 760

.PHONY: demo test lint

demo: $(VENV)/.has-plot  ## compare the strategies on a thermocouple polynomial, then try the smallest
	mkdir -p out
	$(BIN)/rnnir compare $(THERMOCOUPLE) --plot out/strategies.svg
	$(BIN)/rnnir compile $(THERMOCOUPLE) --strategy smallest -o out/thermocouple.rnnir
	$(BIN)/rnnir eval out/thermocouple.rnnir -200 100 500
	$(BIN)/rnnir audit out/thermocouple.rnnir
	$(BIN)/rnnir certify out/thermocouple.rnnir --tol 1e-8
	$(BIN)/rnnir report out/thermocouple.rnnir -o out/thermocouple.html

test: $(VENV)/.has-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal $(TESTFLAGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Installs the checkout, editable, with one of the extras in pyproject.toml.
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
