# Each target sets up what it needs. The machine must have Python 3.11 or later, and Java 17 or later.

PYTHON ?= python3
# The oldest stack has wheels for Python 3.11 only, so the older stacks use that.
OLDEST_PYTHON ?= $(shell python3.11 -c '' 2>/dev/null && echo python3.11 || echo $(PYTHON))
# More arguments for pytest or the benchmarks: make test ARGS='-k hull -x'
ARGS ?=
# Two processes, each with a Spark session of its own. ARGS='-n 0' runs in one.
PYTEST = -m pytest -n 2 --dist loadfile
# The processes already fill the cores, and numpy's threads would only wait for each other.
test test-oldest test-spark-4.0 integration: export OMP_NUM_THREADS = 1

.PHONY: demo test lint integration test-oldest test-spark-4.0 benchmark docs pictures outputs stubs java

demo: java .venv/.installed
	.venv/bin/spark-fairrank demo

test: java .venv/.installed
	.venv/bin/python $(PYTEST) $(ARGS)

lint: .venv/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

integration: java .venv/.installed
	.venv/bin/python $(PYTEST) -m integration $(ARGS)

test-oldest: java .venv-oldest/.installed
	.venv-oldest/bin/python $(PYTEST) -m oldest $(ARGS)

test-spark-4.0: java .venv-spark-4.0/.installed
	.venv-spark-4.0/bin/python $(PYTEST) -m spark_4_0 $(ARGS)

benchmark: java .venv/.installed
	.venv/bin/python -m benchmarks $(ARGS)

docs: .venv/.installed
	.venv/bin/mkdocs build
	@echo 'The site is in site/. To read it with search, run: .venv/bin/mkdocs serve'

pictures: java .venv/.installed
	.venv/bin/python -m tools.pictures

outputs: java .venv/.installed
	.venv/bin/python -m tools.examples $(ARGS)

stubs: .venv/.installed
	.venv/bin/python -m tools.stubs
	.venv/bin/python -m tools.settings_page
	.venv/bin/python -m tools.notices_page

java:
	@sh .ci/check-java

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'Install Python 3.11 or later, or name it: make PYTHON=python3.12' >&2; exit 1; }
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --no-compile --editable '.[dev]'
	touch $@

.venv-%/.installed: pyproject.toml .ci/%.txt
	@$(OLDEST_PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] != (3, 11))' || \
		{ echo 'Install Python 3.11, or name it: make OLDEST_PYTHON=/path/to/python' >&2; exit 1; }
	test -x $(@D)/bin/pip || $(OLDEST_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --no-compile --requirement .ci/$*.txt --editable '.[spark,report]'
	touch $@
