PYTHON ?= python3
UV := .tools/bin/uv
RUN := .venv/bin
# gpu.py needs an NVIDIA card, so it is run by hand.
BENCHMARKS = $(filter-out benchmarks/gpu.py,$(shell grep -l __main__ benchmarks/*.py))
# On x86, the counting kernels are tested again with the code that a processor without AVX-512 gets.
AVX2 = $(if $(filter x86_64,$(shell uname -m)),NUMBA_CPU_NAME=haswell \
	NUMBA_CPU_FEATURES=+avx2$(,)+fma$(,)+bmi2$(,)+popcnt NUMBA_CACHE_DIR=.pytest_cache/avx2)
, := ,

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
	$(AVX2) $(RUN)/pytest -q tests/estimators/test_counting.py \
		-k "bitwise or logarithm or (planes and not (four or six or ternary))"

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
