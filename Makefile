PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo messages test test-servers test-viewers engines lint wheel benchmark benchmark-sql

demo: .venv/installed
	$(BIN)/treerules build examples/credit.csv --target 结果 -o out

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

# The SQL tests again, on PostgreSQL, MySQL, MariaDB, Spark and ClickHouse.
test-servers: .venv/installed-engines
	.ci/with-servers $(BIN)/pytest -q -m servers

# Opens the documents and pictures in Chromium, LibreOffice and Graphviz.
test-viewers: .venv/installed-dev
	.ci/apt-install chromium libreoffice-writer libreoffice-calc poppler-utils graphviz
	$(BIN)/pytest -q -m viewers

# Needs Debian or Ubuntu, root or sudo, and micromamba.
engines: .venv/installed-engines
	.ci/install-servers

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# After a message is added or changed: run this, translate what it adds to the .po file, and run it again.
messages: .venv/installed-dev
	$(BIN)/pybabel -q extract -k N_ -k Nn_:1,2 --no-location --sort-output treerules -o .venv/messages.pot
	$(BIN)/pybabel -q update -D treerules -d treerules/locale -i .venv/messages.pot -N --ignore-obsolete --ignore-pot-creation-date --no-wrap
	$(BIN)/pybabel -q compile -D treerules -d treerules/locale

# Installs a built wheel away from the checkout, and runs the main job with it.
wheel: .venv/installed-dev
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/python -m build --outdir "$$scratch" . > /dev/null; \
	cp examples/loans.csv "$$scratch"; cd "$$scratch"; \
	$(PYTHON) -m venv env; env/bin/pip install -q ./*.whl; \
	env/bin/treerules build loans.csv --target 是否批准 -o out

benchmark: .venv/installed-dev
	$(BIN)/pip install -q -e '.[benchmarks]'
	$(BIN)/python -m benchmarks

# Spark needs the memory to compile the SQL that ours is compared with.
benchmark-sql: .venv/installed-engines
	$(BIN)/pip install -q -e '.[benchmarks]'
	SPARK_DRIVER_MEMORY=6g .ci/with-servers $(BIN)/python -m benchmarks.sql $(ROWS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev,fonts]'
	touch $@

.venv/installed-engines: .venv/installed-dev
	$(BIN)/pip install -q -e '.[chdb,mysql,postgres,spark]'
	touch $@
