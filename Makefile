PYTHON ?= python3
# uv takes the build of torch that suits the machine: without a GPU, one that leaves out 4 GB of CUDA. Empty: PyPI's.
TORCH_BACKEND ?= auto
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable
SUITED = $(INSTALL) "$(1)" --torch-backend $(TORCH_BACKEND) || { echo "Taking PyPI's torch instead." >&2; false; } ||
install = $(if $(TORCH_BACKEND),$(SUITED)) $(INSTALL) "$(1)"

.PHONY: demo test test-slow lint kafka stack dashboards chaos refit bench-million bench-stream bench-paper bench-quality bench-books bench-errors bench-database bench-app bench-close bench-warnings bench-scenarios

demo: .venv/.product
	$(BIN)/ledgerwatch demo

test: .venv/.dev
	$(BIN)/pytest -m "not slow" $(ARGS)

test-slow: .venv/.dev
	$(BIN)/pytest -m slow $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka: .venv/.product
	$(BIN)/python ops/kafka/broker.py $(ARGS)

dashboards: .venv/.dev
	$(BIN)/python -m ops.grafana.generate

stack: .venv/.product
	$(BIN)/python -m ops.stack $(ARGS)

chaos: .venv/.dev
	@$(BIN)/python -m tests.kafka.chaos $(ARGS)

refit: .venv/.dev
	@$(BIN)/python -m benchmarks.refit $(ARGS)

bench-million bench-stream bench-paper bench-quality bench-books bench-errors bench-database bench-app bench-close bench-warnings bench-scenarios: bench-%: .venv/.dev
	@$(BIN)/python -m benchmarks.$* $(ARGS)

$(BIN)/uv:
	@$(PYTHON) ops/supported.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/uv
	@$(call install,.[models])
	touch $@

.venv/.dev: EXTRAS := models,timesfm,aws,baselines,dev
.venv/.dev: pyproject.toml constraints.txt | $(BIN)/uv
	@$(call install,.[$(EXTRAS)])
	touch $@ .venv/.product
