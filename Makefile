PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install run test test-full lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	bash envs/box2d.sh $(BIN)/pip
	$(BIN)/python -m pilotage.warm
	touch $@

run: install
	$(BIN)/python tune/ship_ppo.py $(ARGS)

test: install
	$(BIN)/pytest -m 'not slow' $(ARGS)

test-full: install
	$(BIN)/pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
