PYTHON ?= python3
BIN := .venv/bin

.PHONY: run install lint test

run: .venv/installed
	$(BIN)/relevue serve --demo

install: .venv/installed-test

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python -m django makemigrations --check --dry-run

test: lint
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/installed-test: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --editable '.[test]'
	touch $@ .venv/installed
