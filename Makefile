PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Two processes of one thread each are quicker than one of two.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

.PHONY: run ui test lint test-slow test-real-data constraints

run: $(VENV)/.installed  ## Run the simulated demo network
	$(BIN)/air-pipeline run

ui: $(VENV)/.installed  ## Dagster, MLflow and the reports, on loopback
	$(BIN)/air-pipeline ui

test: $(VENV)/.installed-dev  ## The tests that need nothing but this checkout
	$(PYTEST)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-slow: $(VENV)/.installed-dev  ## Needs Chromium on PATH, PostgreSQL and the package index
	$(PYTEST) -m 'browser or packaging or unattended or cluster'

test-real-data: $(VENV)/.installed-dev  ## Needs AIR_PIPELINE_MIRROR
	$(PYTEST) -m real_data

constraints:  ## Record the installed versions as the tested set
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ $(VENV)/.installed
