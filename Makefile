PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable

.PHONY: demo test test-slow lint kafka stack dashboards chaos bench-stream bench-paper bench-quality bench-scenarios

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

bench-stream bench-paper bench-quality bench-scenarios: bench-%: .venv/.dev
	@$(BIN)/python -m benchmarks.$* $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) ".[models]"
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) ".[models,timesfm,baselines,dev]"
	touch $@ .venv/.product
