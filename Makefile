# h5py, Ray and ruamel.yaml.clib have no builds for Python 3.15 yet.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
# Which build of PyTorch to install: cpu (without CUDA, and several GB smaller) or auto (the one that
# suits this machine's driver). Empty takes the default build, which on Linux includes CUDA.
TORCH ?=
export PATH := $(CURDIR)/.venv/bin:$(PATH)
# Compiling every module takes much of an install's time, so Python compiles those that it imports.
unexport PYTHONDONTWRITEBYTECODE
PIP_INSTALL = .venv/bin/pip install --no-compile --constraint constraints.txt
UV_INSTALL = $(PIP_INSTALL) uv && .venv/bin/uv pip install --python .venv \
	--constraint constraints.txt --torch-backend $(TORCH)
INSTALL = $(if $(TORCH),$(UV_INSTALL),$(PIP_INSTALL))

.PHONY: install run test lint benchmark

install: .venv/installed

run: .venv/installed
	@git rev-parse --git-dir >/dev/null 2>&1 || git init --quiet
	.venv/bin/dvc repro
	@echo "Open reports/index.html"

test: .venv/installed-dev
	.venv/bin/pytest --numprocesses auto --maxprocesses 4

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

benchmark: .venv/installed-dev
	$(INSTALL) --quiet --editable '.[benchmarks]'
	.venv/bin/python benchmarks/run.py $(ARGS)

.venv/installed: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) --editable '.[dev]'
	touch .venv/installed $@

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null || { \
		echo "lowshot needs Python $(PYTHON_VERSION). Install it, or give its path as PYTHON=..." >&2; \
		exit 1; }
	$(PYTHON) -m venv .venv
