BIN := $(or $(CARGO_TARGET_DIR),target)/release
VENV := target/venv
OPERATIONS := normalize toposort
# Everything uses the release profile, so that the dependencies are built once.
CARGO_FLAGS := --release --locked

.PHONY: help build bench test lint skills wasm clean
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

build: ## Build the programs, and put the native kernel into skills/
	@command -v cargo >/dev/null || { echo "error: cargo was not found; install Rust 1.95 or later" >&2; exit 2; }
	cargo build $(CARGO_FLAGS)
	@for op in $(OPERATIONS); do \
	  mkdir -p skills/compiled-binary/$$op-tasks/bin && \
	  cp -f $(BIN)/skillgauge-$$op skills/compiled-binary/$$op-tasks/bin/$$op || exit; \
	done

bench: build ## Run every case through every packaging (ARGS= passes flags)
	$(BIN)/skillgauge bench --skills skills $(ARGS)

test: build $(VENV)/ready ## Run all tests
	PATH="$$PATH:$(abspath $(VENV))/bin" cargo test $(CARGO_FLAGS)

lint: $(VENV)/ready ## Run rustfmt, clippy, ruff and mypy
	cargo fmt --check
	rustfmt --check --edition 2024 runners/kernel/bin/wasm.rs
	cargo clippy --locked --all-targets -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	for script in skills/script/*/scripts/*.py; do $(VENV)/bin/mypy $$script || exit; done

skills: build ## Write skills/ again from templates/ and runners/python/
	$(BIN)/skillgauge export skills --force

wasm: ## Rebuild the committed WASM modules (fetches a pinned toolchain)
	runners/kernel/build-wasm skills

clean: ## Remove what was built; runs under outputs/ stay
	cargo clean
	rm -rf target skills/compiled-binary/*/bin

$(VENV)/ready: requirements-dev.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@
