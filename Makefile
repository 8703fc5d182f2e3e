PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test generated

# The whole job on a synthetic cohort, in demo/.
demo: .venv/installed
	$(BIN)/ras sample adni --out demo
	$(BIN)/ras run demo/adni.csv --costs demo/costs.yaml --budget 2/year -p demo/adni.ras
	$(BIN)/ras schedule demo/adni.csv --as-of 2013-01-01 -p demo/adni.ras -o demo/visits.csv
	@head -n 6 demo/visits.csv

test: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

# The files that tests compare with the code that makes them.
generated: .venv/installed
	$(BIN)/python -m ras_cli.spec.schemas schemas
	for name in adni paper panels; do $(BIN)/ras sample $$name --out sample_data/$$name --force; done

# torch goes in first and by itself, so that no other package pulls in another build of it.
.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable ".[dev]"
	touch $@
