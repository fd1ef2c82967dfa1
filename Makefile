PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCH_EXTRAS := bench$(shell nvidia-smi >/dev/null 2>&1 && echo ,cuda)

.PHONY: run test bench bench-gpu

run: $(VENV)/.core
	$(BIN)/python -m experiments.ssmcl_da --task A_to_B $(ARGS)

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(if $(JSON),--json-file "$(JSON)") $(ARGS)

bench-gpu: $(VENV)/.bench
	$(BIN)/python -m benchmarks.gpu $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

$(VENV)/.bench: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$(BENCH_EXTRAS)]"
	touch $@
