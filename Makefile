PYTHON ?= python3
UV := .tools/bin/uv
RUN := .venv/bin

.PHONY: setup demo test lint

# uv lives in its own environment, so that Python and make are all a machine needs.
$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

setup: $(UV)
	$(UV) sync --quiet --locked --inexact --extra all

demo: $(UV)
	$(UV) sync --quiet --locked --inexact --no-dev
	$(RUN)/sparsedig demo

test: setup
	$(RUN)/pytest -q

lint: setup
	$(RUN)/ruff check .
	$(RUN)/ruff format --check .
	$(RUN)/mypy
