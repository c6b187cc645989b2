name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  everything:
    name: Lint, the manual and all tests, with every optional package
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      # A newer Rust brings new lints, which must not block a release. Raise this in a commit of its own.
      RUSTUP_TOOLCHAIN: "1.95.0"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component rustfmt,clippy
      - run: .ci/run
      - uses: actions/upload-artifact@v6
        with:
          name: manual
          path: build/site
          if-no-files-found: error

  # The golden bits are among these tests, so each CPU must give the same results.
  core:
    name: Core on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: cargo test --locked -p infometrics-core

  oldest-rust:
    name: Oldest Rust
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          cargo "+$version" check --locked --workspace

  oldest-packages:
    name: Every extra at its minimum, and pandas 2
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make wheels test-oldest

  sdist:
    name: The sdist, on every Python and without AVX2
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: |
            3.15
            3.14
            3.13
            3.12
            3.11
      - run: sudo apt-get update && sudo apt-get install --yes qemu-user
      - run: python .ci/absolute_links.py
      - run: make wheels test-wheel test-no-avx2
      - uses: actions/upload-artifact@v6
        with:
          name: dist-sdist
          path: dist/*.tar.gz
          if-no-files-found: error

  wheels:
    uses: ./.github/workflows/wheels.yml
