PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
HEAVY := $(BIN:.venv/%=.venv/integration/%)
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint integration

demo: .venv/.product
	$(BIN)/ragcaliper demo

test: .venv/.test
	$(BIN)/ragcaliper models pull
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# In an environment of its own, so that the other targets stay free of torch.
integration: .venv/.integration
	$(HEAVY)/pytest -m integration

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[server]"
	@touch $@

.venv/.integration: pyproject.toml
	$(PYTHON) -m venv .venv/integration
	$(HEAVY)/python -m pip install --quiet --editable ".[test,integration]"
	@touch $@

# A stamp for the extra of that name.
.venv/.%: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[test,$*]"
	@touch $@
