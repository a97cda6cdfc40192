# Each target works alone on a fresh clone, given Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
LOWEST := build/lowest
# The tests that lean hardest on the dependencies, and between them reach every one.
LOWEST_TESTS ?= src tests/formats tests/network tests/privacy tests/release tests/report \
	tests/tables tests/examples tests/cli/test_cluster.py tests/cli/test_output_formats.py \
	tests/cli/test_program.py::test_help_shows_no_name_of_a_type tests/cli/test_synthetic.py \
	tests/cloud/test_commands.py tests/engines/test_dask.py tests/publish/test_scikit_learn.py

# A little of every layer, with no server, worker or long statistical test.
QUICK_TESTS ?= src tests/clustering tests/privacy tests/release tests/test_interface.py \
	tests/cli/test_cluster.py tests/cli/test_describe.py tests/cli/test_predict.py \
	tests/cli/test_synthetic.py tests/cloud/test_commands.py tests/curator/test_curator.py \
	tests/curator/test_passes.py tests/examples/test_clinic.py tests/formats/test_formats.py \
	tests/perturb/test_stages.py tests/protect/test_grouping.py tests/publish/test_bounds.py \
	tests/publish/test_intervals.py tests/publish/test_kmeans.py tests/publish/test_mixed.py \
	tests/report/test_page.py tests/tables/test_derived.py tests/tables/test_frames.py \
	tests/tables/test_people.py tests/tables/test_read.py tests/tables/test_schema.py

.PHONY: demo quick test lint manual lowest installed

demo: $(INSTALLED)
	$(BIN)/privclust cluster examples/synthetic-patients.csv \
		--schema examples/synthetic-patients.toml \
		-k 4 --epsilon 1 --keep patient_id --out out/demo --force

quick: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadgroup --quiet $(QUICK_TESTS)

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadgroup

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Not --quiet, which would hide the warnings that --strict counts.
manual: $(INSTALLED)
	$(BIN)/mkdocs build --strict --site-dir out/manual

# Another Numba would overwrite the compiled code beside the source, so it gets its own folder.
lowest: $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[test]'
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/numba \
		$(LOWEST)/bin/pytest -n 2 --dist loadgroup $(LOWEST_TESTS)

installed:
	$(PYTHON) .ci/installed.py

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
