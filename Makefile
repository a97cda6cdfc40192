# Each target works alone on a fresh clone, given Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint manual installed

demo: $(INSTALLED)
	$(BIN)/privclust cluster examples/synthetic-patients.csv \
		--schema examples/synthetic-patients.toml \
		-k 4 --epsilon 1 --keep patient_id --out out/demo --force

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadgroup

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

manual: $(INSTALLED)
	$(BIN)/mkdocs build --strict --quiet --site-dir out/manual

installed:
	$(PYTHON) .ci/installed.py

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
