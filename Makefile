# Every target sets up .venv and builds the engine when it must.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# CMake and Ninja come from pip, so they are found here.
export PATH := $(CURDIR)/$(BIN):$(PATH)

NATIVE := $(shell find native -type f)
CHECKS := $(wildcard tests/native/*.cpp)
# Random actions for each check of `make sanitize`.
ACTIONS ?= 10000000
# Minutes for each parser of `make fuzz`, and the compiler of its engine.
MINUTES ?= 10
CLANG ?= clang++

.PHONY: train test test-slow lowest lint format sanitize fuzz royalegym installs portability gpu gpu-wheels bench setup clean

train: $(VENV)/.engine
	$(BIN)/python -m training.maskable_ppo $(ARGS)

test: $(VENV)/.dev $(VENV)/.python37 $(VENV)/.onnxruntime
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 $(ARGS)

# One at a time, since several of them measure time.
test-slow: $(VENV)/.dev $(VENV)/.python37 $(VENV)/.onnxruntime
	$(PIP) ziglang
	$(BIN)/python -m pytest -m slow $(ARGS)

# Makes an environment of its own.
lowest:
	PYTHON=$(PYTHON) .ci/lowest $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@$(BIN)/clang-format --dry-run --Werror $(NATIVE) $(wildcard tests/native/*.*)

format: $(VENV)/.dev
	$(BIN)/ruff format .
	@$(BIN)/clang-format -i $(NATIVE) $(wildcard tests/native/*.*)

sanitize: $(VENV)/.tools
	$(BIN)/cmake -S . -B build/sanitize -G Ninja -DSPARRING_SANITIZE=ON -DSPARRING_WERROR=ON
	$(BIN)/cmake --build build/sanitize
	set -e; for check in $(basename $(notdir $(CHECKS))); do build/sanitize/$$check $(ACTIONS); done

# See docs/architecture.md.
fuzz: $(VENV)/.dev
	@command -v $(CLANG) >/dev/null || { echo "Install $(CLANG), or name another with CLANG=."; exit 2; }
	$(BIN)/cmake -S . -B build/fuzz/engine -G Ninja -DSPARRING_FUZZ=ON \
		-DCMAKE_CXX_COMPILER=$(CLANG) -DPython_EXECUTABLE=$(CURDIR)/$(BIN)/python
	$(BIN)/cmake --build build/fuzz/engine
	$(BIN)/python -m tests.fuzz $(PARSERS) --minutes $(MINUTES) --engine build/fuzz/engine $(ARGS)

# Needs Python 3.12 or newer, and makes an environment of its own.
royalegym:
	PYTHON=$(PYTHON) .ci/royalegym $(ARGS)

# Each way builds the engine again, in an environment of its own.
installs:
	PYTHON=$(PYTHON) .ci/installs $(WAYS)

portability: $(VENV)/.dev
	.ci/portability

# With no network, in a Python that has torch for CUDA. gpu-wheels fetches what else it may lack.
gpu:
	PYTHON=$(PYTHON) .ci/gpu $(ARGS)

gpu-wheels:
	PYTHON=$(PYTHON) .ci/gpu --fetch

bench: $(VENV)/.engine
	$(BIN)/python -m evaluation.benchmark --env all --sizes 512 --train $(ARGS)

setup: $(VENV)/.dev $(VENV)/.python37 $(VENV)/.onnxruntime

clean:
	rm -rf $(VENV) build

$(VENV)/.tools: constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Sparring needs Python 3.11 or newer. Name one: make PYTHON=python3.11"; exit 2; }
	$(PYTHON) -m venv $(VENV)
	$(PIP) scikit-build-core nanobind cmake ninja
	@touch $@

$(VENV)/.engine: $(VENV)/.tools pyproject.toml CMakeLists.txt $(NATIVE)
	@echo "Installing packages and building the engine. The first time takes a few minutes."
	$(PIP) --no-build-isolation --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.tools pyproject.toml | $(VENV)/.engine
	$(PIP) --no-build-isolation --editable '.[dev,notebooks,openspiel,ray,royale,tank,video,wandb]'
	@# Its own pins would bring back an old Gymnasium. The dev extra has what it needs.
	$(PIP) --no-deps kaggle-environments
	@touch $@

# For the tests of the live Slay bot under Steam's Python, which skip without it.
$(VENV)/.python37: .ci/python37 | $(VENV)/.tools
	.ci/python37 $(VENV)/python37 || echo "No Python 3.7 could be set up, so its tests will skip."
	@touch $@

# For the tests of the examples in C and JavaScript, which skip without it.
$(VENV)/.onnxruntime: .ci/onnxruntime | $(VENV)/.tools
	.ci/onnxruntime $(VENV)/onnxruntime || echo "Without ONNX Runtime's header or npm package, their tests will skip."
	@touch $@
