# Each target sets up .venv first. `make PYTHON=/path/to/python demo` picks the interpreter.
BIN := .venv/bin

.PHONY: install demo test test-elsewhere lint
install: .venv/installed

demo: .venv/installed
	$(BIN)/python examples/demo.py demo

# Hundreds of tests start the command, which is quicker with its bytecode on disk.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q annotators dataset_factory render schemas
	$(BIN)/pytest -q -n 2 --dist loadfile $(PYTEST_ARGS)

test-elsewhere: .venv/installed-dev
	DATASET_FACTORY_TEST_ELSEWHERE=1 $(BIN)/pytest -q tests/review/test_elsewhere.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	.ci/types

$(BIN)/pip:
	PYTHON="$(PYTHON)" .ci/make-venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e ".[test,lint]"
	touch $@ .venv/installed
