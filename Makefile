PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: install run test lint benchmark

install: .venv/installed

run: .venv/installed
	@git rev-parse --git-dir >/dev/null 2>&1 || git init --quiet
	.venv/bin/dvc repro
	@echo "Open reports/index.html"

test: .venv/installed
	.venv/bin/pytest --numprocesses auto --maxprocesses 4

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

benchmark: .venv/installed
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[benchmarks]'
	.venv/bin/python benchmarks/run.py $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "lowshot needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
