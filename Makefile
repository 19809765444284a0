PYTHON ?= python3
UV := .tools/bin/uv
RUN := .venv/bin
# gpu.py needs an NVIDIA card, so it is run by hand.
BENCHMARKS = $(filter-out benchmarks/gpu.py,$(shell grep -l __main__ benchmarks/*.py))

.PHONY: setup demo test lint bench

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
	$(RUN)/pytest -q -n 2 --dist worksteal

lint: setup
	$(RUN)/ruff check .
	$(RUN)/ruff format --check .
	$(RUN)/mypy

# A benchmark that misses its target fails the run, but does not stop the others.
bench: $(UV)
	$(UV) sync --quiet --locked --inexact --extra all --group peers
	@status=0; for script in $(BENCHMARKS); do \
		echo "== $$script"; $(RUN)/python $$script || status=1; \
	done; exit $$status
