PYTHON ?= python3
BIN = .venv/bin
DATA ?= data/yelp2018
LOWEST = .venv/lowest
# Two workers share the cores, so no thread may spin while it waits. Their many child processes need bytecode.
TESTING = OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=
PYTEST = pytest -q -n 2 --dist loadfile

.PHONY: demo test slow generic lowest lint docs bench gpu

demo: .venv/ready
	$(BIN)/fuserec demo

test: .venv/ready
	$(MAKE) -j 2 lint generic
	$(TESTING) $(BIN)/$(PYTEST) -m 'not slow'

slow: .venv/ready
	$(TESTING) $(BIN)/$(PYTEST) -m slow

# The kernels as compiled for the plainest processor of this family, which has narrower vectors.
generic: .venv/ready
	NUMBA_CPU_NAME=generic $(TESTING) $(BIN)/pytest -q \
		tests/ops/test_tuned.py tests/ranking/test_search.py -k 'not gpu and not memory and not 96 and not 288'

# The tests at the lowest versions that pyproject.toml accepts, but for torch.
lowest: $(LOWEST)/ready
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/kernels $(TESTING) $(LOWEST)/bin/$(PYTEST)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/ready
	$(BIN)/python docs/reference.py

bench: .venv/ready
	$(BIN)/pip install -q -c constraints.txt -e '.[bench]'
	$(BIN)/python benchmarks/features.py $(DATA) synthetic

gpu: .venv/ready
	$(BIN)/python -c 'import torch; print(torch.cuda.get_device_name())'
	$(BIN)/pytest -q tests/ops tests/models
	$(BIN)/python benchmarks/steps.py $(DATA) --device cuda --models hfgcl --epochs
	$(BIN)/python benchmarks/fast.py $(DATA) --device cuda
	$(BIN)/python benchmarks/scale.py --millions 100 --device cuda

$(LOWEST)/ready: pyproject.toml constraints.txt .ci/lowest.py
	$(PYTHON) -m venv $(LOWEST)
	$(PYTHON) .ci/lowest.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install -q -c constraints.txt -c $(LOWEST)/constraints.txt -e '.[dev]'
	touch $@

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
