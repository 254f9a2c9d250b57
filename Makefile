PYTHON ?= python3
BIN := .venv/bin

.PHONY: install postgres chromium demo test lint format bench chaos lock wheel

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	touch $@

postgres: install
	scripts/install-postgres.sh

chromium: install
	scripts/install-chromium.sh

demo: postgres
	$(BIN)/centercut demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

test: postgres chromium lint
	$(BIN)/pytest -n 3 --dist loadfile

bench: postgres
	$(BIN)/python -m benchmarks $(ARGS)

chaos: postgres
	$(BIN)/python -m tests.chaos $(ARGS)

wheel: install
	$(BIN)/uv build --wheel

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate pyproject.toml --output-file requirements.lock
