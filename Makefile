PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
MINIMUMS = $(VENV)/minimums
JOBS ?= auto

.PHONY: demo test test-minimums lint bench revision

demo: $(VENV)/.installed
	$(BIN)/alertsieve demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n $(JOBS) --dist worksteal

# The tests again, on the lowest version of each library that pyproject.toml allows. ONLY may name some.
test-minimums: $(VENV)/.installed-dev
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(MINIMUMS)
	$(BIN)/uv pip install -q --python $(MINIMUMS) --resolution lowest-direct -r pyproject.toml --extra test -e .
	$(MINIMUMS)/bin/pytest -q -n $(JOBS) --dist worksteal $(ONLY)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Drafts a migration from what has changed in the tables.
revision: $(VENV)/.installed
	$(BIN)/python migrations/new.py "$(or $(MESSAGE),$(error give MESSAGE="what changes"))"

# DATA may name a folder of public sensor logs; see docs/speed.md.
bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks.speed $(if $(DATA),--data $(DATA)) $(ONLY)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("alertsieve needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[$*]'
	touch $@ $(VENV)/.installed
