BIN := $(or $(CARGO_TARGET_DIR),target)/release
VENV := target/venv
OPERATIONS := normalize toposort
# Everything uses the release profile, so that the dependencies are built once.
CARGO_FLAGS := --release --locked

# Many tests wait for a limit or a server, so there are more at once than processors.
TEST_THREADS ?= $(shell echo $$((2 * $$(getconf _NPROCESSORS_ONLN))))
# The tests start Python thousands of times, and the environment's starts far sooner than a version manager's shim.
TEST = PATH="$(abspath $(VENV))/bin:$$PATH" cargo test $(CARGO_FLAGS) -- --test-threads $(TEST_THREADS)
# Parts of their names. Together they take nearly as long as all the others.
SLOW_TESTS := artifacts:: page:: review:: environment::setup:: environment::examples::thumbnails world:: small_suites:: \
  the_walls_hold_for_the_other_kind_of_user

FUZZ := --manifest-path fuzz/Cargo.toml
FUZZ_SECONDS ?= 300
HOST = $(shell rustc --print host-tuple)
COVERAGE := -Cpasses=sancov-module \
  $(addprefix -Cllvm-args=-sanitizer-coverage-,level=4 inline-8bit-counters pc-table trace-compares)

.PHONY: help build bench test test-slow lint dist report perf perf-runner live-agents live-llama live-slurm fuzz skills wasm clean
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

build: ## Build the programs, and put the native kernel into skills/
	@command -v cargo >/dev/null || { echo "error: cargo was not found; install Rust 1.95 or later" >&2; exit 2; }
	cargo build $(CARGO_FLAGS)
	@# macOS kills a program that was overwritten in place, since it remembers the old signature.
	@for op in $(OPERATIONS); do \
	  bin=skills/compiled-binary/$$op-tasks/bin; \
	  mkdir -p $$bin && rm -f $$bin/$$op && cp $(BIN)/skillgauge-$$op $$bin/$$op || exit; \
	done

bench: build ## Run every case through every packaging (ARGS= passes flags), then try each on other hosts
	$(BIN)/skillgauge bench --skills skills $(ARGS)
	@echo
	$(BIN)/skillgauge bench --skills skills --host all

test: build $(VENV)/ready ## Run the tests, but for the slow ones
	$(TEST) $(addprefix --skip ,$(SLOW_TESTS))
	@echo "make test-slow runs the tests that were filtered out."

test-slow: build $(VENV)/ready ## Run the rest, which drive a browser or an office suite, install packages, or simulate at length
	$(TEST) $(SLOW_TESTS)

lint: $(VENV)/ready ## Run rustfmt, clippy, ruff and mypy
	cargo fmt --check
	@# `cargo fmt` misses what is in no target, and modules that a macro declares.
	rustfmt --check --edition 2024 runners/kernel/bin/wasm.rs src/grading/kinds/*.rs src/grading/kinds/*/mod.rs
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	cargo fmt --check $(FUZZ)
	cargo clippy --locked $(FUZZ) --examples --target-dir target --no-default-features -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	for script in skills/script/*/scripts/*.py; do $(VENV)/bin/mypy $$script || exit; done

# The wrapper is turned off, since it would lower the level of optimisation.
dist: target/maturin/ready ## Build a fully optimised wheel and archive in dist/, which need no Rust
	rm -rf dist
	RUSTC_WORKSPACE_WRAPPER= target/maturin/bin/maturin build --profile dist --out dist
	runners/archive-wheel dist/*.whl

report: build ## Write the study's figures and chart into the docs, from outputs/study
	python3 outputs/study/publish $(BIN)/skillgauge

perf: build ## Run the benchmarks behind docs/internals/performance.md (needs jq)
	cargo bench --locked --bench operations
	cargo bench --locked --bench targets
	cargo bench --locked --bench report
	cargo bench --locked --bench environment

live-agents: build ## Try the five real agent CLIs against a scripted server (needs micromamba)
	live/agents

perf-runner: build target/inspect/ready ## Time `skillgauge run` beside Inspect AI (needs Linux)
	INSPECT_PYTHON=$(abspath target/inspect)/bin/python cargo bench --locked --bench runner

live-llama: build $(VENV)/ready ## Drive a real model server (needs micromamba, jq and PYTHON=python3.12)
	SKILLGAUGE=$(BIN)/skillgauge live/llama

live-slurm: build ## Run a job array on a one-node Slurm of its own (needs root, slurm-wlm and jq)
	SKILLGAUGE=$(BIN)/skillgauge live/slurm

fuzz: ## Fuzz the kernel against the reference for FUZZ_SECONDS (needs a C++ compiler)
	RUSTFLAGS="$(COVERAGE)" cargo build --release --locked $(FUZZ) --examples --target-dir target/fuzz --target $(HOST)
	python3 fuzz/seed.py target/fuzz/corpus datasets/*.jsonl
	cd target/fuzz && $(HOST)/release/examples/fuzz-kernel corpus -max_total_time=$(FUZZ_SECONDS) -max_len=1024

skills: build ## Write skills/ and the example's packagings again from their sources
	$(BIN)/skillgauge export skills --force
	$(BIN)/skillgauge pack examples/critical-path --force

wasm: ## Rebuild the committed WASM modules (fetches a pinned toolchain)
	runners/kernel/build-wasm skills

clean: ## Remove what was built; runs under outputs/ stay
	cargo clean
	rm -rf target dist skills/compiled-binary/*/bin

$(VENV)/ready: requirements-dev.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	@# Only its validator is used, which needs neither Python 3.12 nor any of its dependencies but pydantic.
	$(VENV)/bin/pip install --quiet --no-deps --no-compile --ignore-requires-python harbor==0.26.0
	touch $@

target/inspect/ready:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet inspect-ai==0.3.298 openai==3.76.1
	touch $@

target/maturin/ready:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet maturin==1.17.3
	touch $@
