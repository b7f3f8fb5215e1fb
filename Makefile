PYTHON ?= python3
CONDA ?= micromamba
BIN := .venv/bin
READY := .venv/.ready
# Folders of packages that go before the main environment's, and so share its torch.
MMTRACK := .venv/mmtrack
MIM := .venv/mim
COMPILED := .venv/compiled

.PHONY: ablation bench demo format lint test test-compat test-compiled test-hosts

demo: $(READY)
	$(BIN)/python tools/demo.py

ablation: $(READY)
	$(BIN)/python tools/ablation.py $(ARGS)

bench: $(MMTRACK)/.ready
	$(BIN)/python tools/benchmark.py --mmtrack $(MMTRACK) --footage 120 $(ARGS)

test: lint
	$(BIN)/python -m pytest

test-compat: test-hosts test-compiled

test-hosts: $(MMTRACK)/.ready
	$(BIN)/python -m pytest -m hosts

test-compiled: $(COMPILED)/.ready
	PATH="$(CURDIR)/$(COMPILED)/bin:$$PATH" python -m pytest -m 'not hosts'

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

$(MIM)/.ready: $(READY) requirements/mim.txt
	rm -rf $(MIM)
	$(BIN)/python -m pip install --no-deps --target $(MIM) -r requirements/mim.txt
	touch $@

# The old mmcv-lite has no wheel, and builds only with the old setuptools that MIM needs too.
$(MMTRACK)/.ready: $(MIM)/.ready requirements/mmtrack.txt
	rm -rf $(MMTRACK)
	PYTHONPATH="$(CURDIR)/$(MIM)" $(BIN)/python -m pip install --no-deps --no-build-isolation \
		--target $(MMTRACK) -r requirements/mmtrack.txt
	touch $@

# Python 3.10, torch 2.1 and the compiled mmcv: 3 GB.
$(COMPILED)/.ready: pyproject.toml
	$(CONDA) create -y -p "$(CURDIR)/$(COMPILED)" -c conda-forge mmdet=3.3.0 mmcv=2.1.0 torchvision pip
	$(COMPILED)/bin/python -m pip install -e . pytest tensorboard
	touch $@
