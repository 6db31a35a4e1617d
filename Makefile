PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: goldens test lint test-tvm-0.26

goldens: $(VENV)/.installed
	$(BIN)/goldtest goldens/

test: $(VENV)/.installed
	$(BIN)/pytest -q -n auto --dist loadfile tests/
	$(BIN)/pytest -q goldens/

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The TVM-facing code and the goldens, on the older of the two supported releases.
test-tvm-0.26:
	$(MAKE) VENV=.venv-tvm-0.26 TVM='apache-tvm==0.26.*' .venv-tvm-0.26/.installed
	.venv-tvm-0.26/bin/pytest -q -n auto --dist loadfile tests/tvmapi tests/checks tests/importer
	.venv-tvm-0.26/bin/goldtest -q goldens/

TVM ?= apache-tvm

# The GPU stand-ins have no wheels for some platforms; their tests are then UNSUPPORTED.
$(VENV)/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q '$(TVM)' -e '.[rpc,test,lint]'
	$(BIN)/python -m pip install -q --only-binary :all: -e '.[opencl]' || echo 'going on without OpenCL'
	$(BIN)/python -m pip install -q --only-binary :all: -e '.[webgpu]' || echo 'going on without WebGPU'
	$(BIN)/python -m compileall -q goldtest
	touch $@
