# Everything runs in .venv, which `make setup` creates.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PYO3_PYTHON := $(BIN)/python
export VIRTUAL_ENV := $(abspath $(VENV))

.PHONY: setup peers build test lint docs demo bench fuzz fuzz-decoder test-spark

setup: build

# pip reads dependency groups from 25.1 on.
$(VENV)/.ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group test --group lint
	$(BIN)/maturin develop --quiet --release --extras all
	touch $@

# PyTorch and JAX, which are large.
peers: $(VENV)/.ready
	$(BIN)/python -m pip install --quiet --group peers

build: $(VENV)/.ready
	$(BIN)/maturin develop --quiet --release --skip-install

# A test that hangs prints its threads' stacks and fails the run. xdist itself may hang on replacing a worker.
test: build
	cargo test --locked -p infometrics-core
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --max-worker-restart 0 \
		-o faulthandler_timeout=400 -o faulthandler_exit_on_timeout=true

lint: build
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/basedpyright --pythonpath $(BIN)/python
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml infometrics._native

# The manual as a site, in build/site. Any warning, such as a broken link, fails the build.
docs: $(VENV)/.ready
	$(BIN)/python -m pip install --quiet --group docs
	$(BIN)/python -m mkdocs build --strict

MINUTES ?= 20
fuzz: build
	$(BIN)/python tests/fuzz_campaign.py $(MINUTES)

# Needs a nightly Rust and `cargo install --locked cargo-fuzz`. The golden files are its seeds.
fuzz-decoder:
	mkdir -p rust/core/fuzz/corpus
	cd rust/core && cargo +nightly fuzz run decode fuzz/corpus ../../tests/golden -- \
		-max_total_time=$$((60 * $(MINUTES))) -max_len=4608 -malloc_limit_mb=64

# Needs Java 17 or later. The packages stay out of the environment that `make test` uses.
build/spark: pyproject.toml | $(VENV)/.ready
	rm -rf $@
	$(BIN)/python -m pip install --quiet --target $@ --group spark

test-spark: build build/spark
	PYTHONPATH="$(abspath build/spark)" $(BIN)/python tests/spark_recipe.py

demo: build
	$(BIN)/infometrics report examples/digits_predictions.csv

# The C loops need gcc and glibc.
bench: build
	$(BIN)/python -m pip install --quiet --group bench
	set -e; for script in benchmarks/bench_*.py; do $(BIN)/python $$script; done

# Wheels and other CPUs; docs/reference/platforms.md says what each target needs.
.PHONY: wheels test-wheel test-oldest test-no-avx2 test-neon test-aarch64 test-free-threaded
PYTHONS ?= python3.11 python3.12 python3.13 python3.14 python3.15
FREE_THREADED ?= python3.14t
WHEEL_TOOLS ?= build/wheel-tools
OLDEST := build/oldest
CROSS_RUST := build/cross-rust
BUILD_WHEEL := PATH="$(abspath $(WHEEL_TOOLS))/bin:$$PATH" .ci/build-wheel
CROSS := PATH="$(abspath $(WHEEL_TOOLS))/bin:$(abspath $(CROSS_RUST))/bin:$$PATH" CARGO_TARGET_DIR="$(abspath target/cross)"
CHECK_WHEEL := $(PYTHON) .ci/check_wheel.py

$(WHEEL_TOOLS)/.ready: pyproject.toml
	$(PYTHON) -m venv $(WHEEL_TOOLS)
	$(WHEEL_TOOLS)/bin/python -m pip install --quiet --upgrade "pip>=25.1"
	$(WHEEL_TOOLS)/bin/python -m pip install --quiet --group wheels
	touch $@

wheels: $(WHEEL_TOOLS)/.ready
	$(BUILD_WHEEL) python dist

# These three test what `make wheels` left in dist/. The oldest NumPy has wheels for Python 3.11 only.
test-wheel:
	$(CHECK_WHEEL) --python $(firstword $(PYTHONS)) --numpy oldest -- $(PYTEST_ARGS)
	$(CHECK_WHEEL) --python $(PYTHONS) -- $(PYTEST_ARGS)

$(OLDEST)/.ready: pyproject.toml
	$(PYTHON) -m venv --clear $(OLDEST)
	$(PYTHON) .ci/minimums.py >$(OLDEST)/minimums.txt
	$(OLDEST)/bin/python -m pip install --quiet --upgrade "pip>=25.1"
	$(OLDEST)/bin/python -m pip install --quiet --only-binary=:all: -r $(OLDEST)/minimums.txt --group test --group oldest
	touch $@

test-oldest: $(OLDEST)/.ready
	$(OLDEST)/bin/python -m pip install --quiet --force-reinstall --no-deps --no-index --find-links dist infometrics
	$(OLDEST)/bin/python .ci/run_installed.py any $(PYTEST_ARGS)

# qemu64 stops at SSE3, which only the oldest NumPy accepts. Emulation is slow, so only the kernels' tests run.
test-no-avx2: PYTEST_ARGS ?= tests/scores/test_properties_losses.py tests/confusion/test_properties_information.py
test-no-avx2:
	$(CHECK_WHEEL) --python $(firstword $(PYTHONS)) --numpy oldest --cpu qemu64 -- $(PYTEST_ARGS)

test-neon:
	.ci/test-neon $(CARGO_TEST_ARGS)

# Left free, the solver pairs the newest compiler with an old library that it cannot read.
$(CROSS_RUST):
	micromamba create --quiet --yes --prefix $(abspath $@) -c conda-forge rust=1.94.0 rust-std-aarch64-unknown-linux-gnu=1.94.0

test-aarch64: $(WHEEL_TOOLS)/.ready $(CROSS_RUST)
	rm -f build/aarch64/*.whl
	$(CROSS) .ci/build-wheel python build/aarch64 aarch64-unknown-linux-gnu
	$(CROSS) .ci/test-aarch64 build/aarch64 $(PYTEST_ARGS)

test-free-threaded: $(WHEEL_TOOLS)/.ready
	$(BUILD_WHEEL) $(FREE_THREADED) dist
	$(CHECK_WHEEL) --python $(FREE_THREADED) -- $(PYTEST_ARGS)
