PYTHON ?= python3
VENV ?= .venv
TVM ?= apache-tvm
TORCH ?= torch==2.13.0
# Features that goldens/ must not skip in `make test`, as in REQUIRE="opencl rpc".
REQUIRE ?=
# `make test-slow` runs one of so many parts of the slow goldens, and the next part after each commit.
PARTS ?= 24
PART ?= $(shell echo $$(( $$(git rev-list --count HEAD 2>/dev/null || date +%-j) % $(PARTS) + 1 )))
BIN := $(VENV)/bin

.PHONY: goldens test test-slow lint test-tvm-0.26 test-pytest-8.0 test-frontends test-tilelang test-tirx

goldens: $(VENV)/.installed
	$(BIN)/goldtest goldens/

test: $(VENV)/.installed
	$(BIN)/pytest -q -n auto --dist loadfile tests/ --ignore tests/frontends --ignore tests/hosts
	$(BIN)/pytest -q goldens/ $(addprefix --goldtest-require=,$(REQUIRE))

test-slow: $(VENV)/.installed
	GOLDTEST_SLOW=1 $(BIN)/goldtest -q --shard $(PART)/$(PARTS) $(addprefix --require=,$(REQUIRE)) \
		$$(grep -rl --include='*.py' 'REQUIRES: slow' goldens/)

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The TVM-facing code and the goldens, on the older of the two supported releases.
test-tvm-0.26:
	$(MAKE) VENV=.venv-tvm-0.26 TVM='apache-tvm==0.26.*' .venv-tvm-0.26/.installed
	.venv-tvm-0.26/bin/pytest -q -n auto --dist loadfile tests/tvmapi tests/checks/test_ir_checks.py tests/importer tests/semantics
	.venv-tvm-0.26/bin/goldtest -q goldens/

# The plugin, on the oldest pytest that is declared.
test-pytest-8.0: $(VENV)/.installed
	$(BIN)/python -m pip install -q --upgrade --target build/pytest-8.0 pytest==8.0.0
	PYTHONPATH='$(CURDIR)/build/pytest-8.0' $(BIN)/python -m pytest -q -n auto tests/pytest_plugin

# What needs onnx or PyTorch. TVM imports torch wherever it is installed, so it has its own venv.
test-frontends: .venv-frontends/.installed
	.venv-frontends/bin/pytest -q -n auto --dist loadfile tests/frontends
	.venv-frontends/bin/goldtest -q --require module=onnx --require module=torch \
		goldens/frontends goldens/known_bugs/converters.py

# goldtest beside another TVM, installed as users do it.
test-tilelang test-tirx: test-%: .venv-%/.installed
	.venv-$*/bin/python -m pip install -q ./without-tvm
	.venv-$*/bin/pytest -q -n auto --dist loadfile tests/hosts
	.venv-$*/bin/goldtest -q goldens-$*/

.venv-tilelang/.installed:
	$(PYTHON) -m venv .venv-tilelang
	.venv-tilelang/bin/python -m pip install -q '$(TORCH)' tilelang==0.1.16 pytest-xdist
	touch $@

.venv-tirx/.installed:
	$(PYTHON) -m venv .venv-tirx
	.venv-tirx/bin/python -m pip install -q apache-tvm-tirx==0.1.0a4 pytest-xdist
	touch $@

.venv-frontends/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-frontends
	.venv-frontends/bin/python -m pip install -q '$(TVM)' '$(TORCH)' pytest-xdist -e '.[onnx,torch]'
	.venv-frontends/bin/python -m compileall -q goldtest
	touch $@

# The GPU stand-ins have no wheels for some platforms; their tests are then UNSUPPORTED.
$(VENV)/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q '$(TVM)' -e '.[rpc,test,lint]'
	$(BIN)/python -m pip install -q --only-binary :all: -e '.[cuda]' || echo 'going on without CUDA'
	$(BIN)/python -m pip install -q --only-binary :all: -e '.[opencl]' || echo 'going on without OpenCL'
	$(BIN)/python -m pip install -q --only-binary :all: -e '.[webgpu]' || echo 'going on without WebGPU'
	$(BIN)/python -m compileall -q goldtest
	touch $@
