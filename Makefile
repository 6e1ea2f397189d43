PYTHON ?= python3
BIN := .venv/bin
# Tests start hundreds of processes, and each would compile the source anew without cached bytecode.
TESTING := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=

.PHONY: run install lint test test-servers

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
	$(TESTING) $(BIN)/python -m pytest --numprocesses auto --dist loadgroup

test-servers: install
	$(TESTING) $(BIN)/python -m tests.on_servers --numprocesses auto --dist loadgroup

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/installed-test: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --editable '.[test]'
	touch $@ .venv/installed
