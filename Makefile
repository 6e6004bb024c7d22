PYTHON ?= python3
BIN = .venv/bin
DATA ?= data/yelp2018

.PHONY: demo test lint bench gpu

demo: .venv/ready
	$(BIN)/fuserec demo

# Two workers share the cores, so no thread may spin while it waits.
test: lint
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/ready
	$(BIN)/pip install -q -c constraints.txt -e '.[bench]'
	$(BIN)/python benchmarks/features.py $(DATA) synthetic

gpu: .venv/ready
	$(BIN)/python -c 'import torch; print(torch.cuda.get_device_name())'
	$(BIN)/pytest -q tests/ops tests/models
	$(BIN)/python benchmarks/steps.py $(DATA) --device cuda --models hfgcl --epochs
	$(BIN)/python benchmarks/fast.py $(DATA) --device cuda
	$(BIN)/python benchmarks/scale.py --millions 100 --device cuda

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
