PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run test test-services lint benchmark docs promises pins

run: .venv/.app
	@$(BIN)/loopcraft serve --port $(PORT)

test: .venv/.dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal --quiet

# Rerun the storage, worker and socket tests against a temporary PostgreSQL and Redis.
ON_SERVICES := $(addprefix tests/loopcraft/runs/,workers/test_recovery.py budget/test_monthly_limit.py \
	budget/test_ledger.py governance/test_approvals.py governance/test_audit.py) \
	$(addprefix tests/canvas/,runs/test_runs.py runs/test_run_list.py access/test_origins.py api/test_rest.py \
	access/test_withheld_texts.py::test_no_ending_lets_a_marker_out)
test-services: .venv/.dev
	$(BIN)/python -m tests.support.on_services --numprocesses 3 --dist worksteal --quiet $(ON_SERVICES)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	LOOPCRAFT_HOME=.venv/lint-home $(BIN)/mypy
	LOOPCRAFT_HOME=.venv/lint-home $(BIN)/python manage.py makemigrations --check --dry-run

benchmark: .venv/.dev
	$(BIN)/python -m benchmarks.diagnoses
	$(BIN)/python -m benchmarks.audit
	$(BIN)/python -m benchmarks.graphs
	$(BIN)/python -m benchmarks.batches
	$(BIN)/python -m benchmarks.experiments
	$(BIN)/python -m benchmarks.tables
	$(BIN)/python -m benchmarks.retrieval
	$(BIN)/python -m benchmarks.checks
	$(BIN)/python -m benchmarks.diff
	$(BIN)/python -m benchmarks.pages
	$(BIN)/python -m benchmarks.overview
	$(BIN)/python -m benchmarks.fuzz 150
	$(PYTHON) -m venv .venv/langgraph
	.venv/langgraph/bin/pip install --quiet -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks.speed .venv/langgraph/bin/python
	$(BIN)/python -m benchmarks.faults
	$(BIN)/python -m benchmarks.faults --on pgbouncer
	$(BIN)/python -m benchmarks.faults --on sqlite

docs: .venv/.dev
	LOOPCRAFT_HOME=.venv/lint-home $(BIN)/python -m tests.manual.references

promises: .venv/.dev
	LOOPCRAFT_HOME=.venv/lint-home $(BIN)/python -m tests.promises.surface

# Run `make pins` after changing the version ranges in pyproject.toml.
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --no-header
pins: .venv/.dev
	$(COMPILE) pyproject.toml -o requirements.txt
	$(COMPILE) --group dev --constraint requirements.txt -o requirements-dev.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "LoopCraft needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.app: requirements.txt pyproject.toml package-lock.json hatch_build.py | $(BIN)/pip
	@echo "Installing LoopCraft into .venv. The first time, this takes a few minutes."
	@$(PIP) -r requirements.txt --editable .
	@touch $@

.venv/.dev: requirements-dev.txt .venv/.app
	$(PIP) -r requirements-dev.txt
	@touch $@
