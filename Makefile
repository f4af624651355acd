PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: run test lint peers tables figures report reproduce recheck bench

run: .venv/.installed
	$(BIN)/python run.py $(ARGS)

test: lint peers
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal -m "not alone" $(ARGS)
	$(if $(ARGS),,OMP_NUM_THREADS=1 $(BIN)/pytest -q -m alone)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

tables figures report: .venv/.installed
	$(BIN)/python run.py $@ $(ARGS)

reproduce: .venv/.installed
	$(BIN)/python run.py -m experiment=all hydra/launcher=joblib $(ARGS)

recheck: .venv/.installed
	$(BIN)/python scripts/recheck.py $(ARGS)

bench: peers .venv/.ricci
	$(BIN)/python scripts/bench.py $(ARGS)

peers: .venv/.deeprobust .venv/.greatx

.venv/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q "$(TORCH)"
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

# The peers' own requirements would bring torchvision, and with it another PyTorch.
.venv/.deeprobust: .venv/.dev
	$(BIN)/pip install -q --no-deps deeprobust==0.2.11
	touch $@

.venv/.greatx: .venv/.dev
	$(BIN)/pip install -q --no-deps greatx==0.0.1b0 tabulate termcolor
	touch $@

.venv/.ricci: .venv/.dev
	$(BIN)/pip install -q networkit python-louvain
	$(BIN)/pip install -q --no-deps GraphRicciCurvature
	touch $@
