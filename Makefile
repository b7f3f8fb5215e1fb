PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: bench demo test lint format

demo: $(READY)
	$(BIN)/python tools/demo.py

bench: $(READY)
	$(BIN)/python tools/benchmark.py

test: lint
	$(BIN)/python -m pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --only-binary :all: -c constraints.txt -e ".[lite,dev]"
	@# MMEngine asks for the OpenCV that needs libGL, which servers and containers often lack.
	$(BIN)/python -m pip uninstall -y opencv-python opencv-python-headless
	$(BIN)/python -m pip install --only-binary :all: -c constraints.txt opencv-python-headless
	touch $@
