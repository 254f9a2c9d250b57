PYTHON ?= python3
BIN := .venv/bin
# For two cores: the fault tests spend most of their time waiting.
WORKERS ?= 6
# Or each of the tests' processes would compile the sources anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install postgres pgbouncer gateways chromium kubernetes-tools demo test test-tools test-cluster test-scheduler test-spreadsheet lint format bench chaos operate simulate simulate-year lock wheel reference docs

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	touch $@

postgres: install
	scripts/install-postgres.sh

pgbouncer:
	scripts/install-pgbouncer.sh

gateways:
	scripts/install-gateways.sh

chromium: install
	scripts/install-chromium.sh

kubernetes-tools:
	scripts/install-kubernetes-tools.sh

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

# One after another, since apt runs only once at a time.
test-tools:
	$(MAKE) --jobs=1 postgres pgbouncer gateways chromium kubernetes-tools

test: install
	$(MAKE) --jobs=2 lint test-tools
	$(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder $(ARGS)

# On the current kube context, in a namespace of its own. See docs/how-to/kubernetes.md.
test-cluster: install kubernetes-tools
	$(if $(IMAGE),,$(error Give IMAGE=repository:tag, built from the Dockerfile))
	CENTERCUT_TEST_IMAGE='$(IMAGE)' CENTERCUT_TEST_RELEASED_IMAGE='$(RELEASED_IMAGE)' \
		CENTERCUT_TEST_VALUES='$(VALUES)' CENTERCUT_TEST_KEEP='$(KEEP)' \
		$(BIN)/pytest tests/cluster --verbose --capture=no --tb=short $(ARGS)

# A real Dagster, in an environment of its own with the small wheel.
test-scheduler: postgres
	$(BIN)/pytest tests/scheduler/dagster_retries.py $(ARGS)

# Needs LibreOffice Calc: in Debian, libreoffice-calc-nogui.
test-spreadsheet: postgres
	$(BIN)/pytest tests/repeats/libreoffice.py $(ARGS)

bench: postgres gateways
	$(BIN)/python -m benchmarks $(ARGS)

chaos: postgres
	$(BIN)/python -m tests.chaos $(ARGS)

operate: postgres
	$(BIN)/python -m tests.operator $(ARGS)

simulate: postgres
	$(BIN)/python -m tests.simulation $(ARGS)

simulate-year: postgres
	$(BIN)/python -m tests.simulation.year $(ARGS)

reference: install
	$(BIN)/python -m scripts.reference

docs: reference
	$(BIN)/zensical build --clean --strict

wheel: install
	$(BIN)/uv build --wheel
	$(BIN)/uv build --wheel --out-dir dist client

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate pyproject.toml --output-file requirements.lock
