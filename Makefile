PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DATAPREP ?= $(BIN)/dataprep
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint bench docs clean

demo: $(VENV)/.installed
	$(DATAPREP) fetch digits
	$(DATAPREP) to-h5 digits -o data/digits.hdf5
	$(DATAPREP) inspect data/digits.hdf5 --batch-size 128

# Any recipe to its dataset, as in `make data/mnist.hdf5`. docs/building.md says how to adapt it.
data/%.hdf5: configs/%.yaml | $(VENV)/.installed
	$(DATAPREP) to-h5 $< -o $@

# Many tests start a process. Under PYTHONDONTWRITEBYTECODE, each would compile the package again.
test: $(VENV)/.test
	$(BIN)/python -m compileall -q dataprep
	$(BIN)/pytest -n auto --maxprocesses 8 --dist loadfile

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.test
	$(BIN)/python -m benchmarks $(BENCH)

docs: $(VENV)/.installed
	$(BIN)/python docs/commands.py > docs/commands.md
	$(DATAPREP) recipes --schema > docs/recipe.schema.json

clean:
	rm -rf $(VENV) data

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

# Fuel's C extension no longer compiles, and reading does not use it: CC=true passes over it.
$(VENV)/.test: $(VENV)/.installed
	$(INSTALL) --editable '.[test,lint]'
	CC=true $(INSTALL) fuel setuptools
	touch $@
