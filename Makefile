PYTHON ?= python3
# An index to take torch from, such as the one with its much smaller CPU builds.
TORCH_INDEX ?=
BIN := .venv/bin
PEERS := benchmarks/.venv
# Material prints its end-of-life notice in every run. The manual states it.
export NO_MKDOCS_2_WARNING := 1

.PHONY: site serve lint gate test deploy publish bench
.NOTPARALLEL:

# A failed build leaves no site/, so it cannot be published by mistake.
site: .venv/course
	$(BIN)/mkdocs build --strict || { rm -rf site; exit 1; }

serve: .venv/course
	$(BIN)/mkdocs serve --livereload

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy

gate: .venv/course
	$(BIN)/pytest --codeblocks --fresh docs

# The gate goes before the tests, so that a broken page is reported at the author's line.
test: lint gate
	$(BIN)/pytest tests -n 2 --dist loadfile

deploy: site test
	$(MAKE) publish

# Push site/ as it is. Only `deploy` and the workflow call this, after the checks.
publish: .venv/publisher
	test -f site/index.html
	git fetch --quiet origin '+refs/heads/gh-pages*:refs/remotes/origin/gh-pages*'
	$(BIN)/ghp-import --no-jekyll --push --message "Publish $$(git describe --always --dirty)" site

bench: .venv/tools $(PEERS)/peers
	$(BIN)/python benchmarks/run.py $(ROWS)

.venv/pyvenv.cfg $(PEERS)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=...")'
	$(PYTHON) -m venv $(@D)

.venv/course: requirements.txt pyproject.toml | .venv/pyvenv.cfg
	$(if $(TORCH_INDEX),$(BIN)/pip install --quiet --index-url $(TORCH_INDEX) $$(grep ^torch== requirements.txt))
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/tools: tests/requirements.txt .venv/course
	$(BIN)/pip install --quiet -r tests/requirements.txt
	touch $@

.venv/publisher: | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet ghp-import==2.1.0
	touch $@

$(PEERS)/peers: benchmarks/requirements.txt | $(PEERS)/pyvenv.cfg
	$(PEERS)/bin/pip install --quiet -r benchmarks/requirements.txt
	touch $@
