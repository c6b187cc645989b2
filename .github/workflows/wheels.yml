# Builds each wheel on its own kind of machine, and uploads it only once it has passed the tests there.
name: Wheels

on:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    name: ${{ matrix.platform.target }}, ${{ matrix.python }}
    runs-on: ${{ matrix.platform.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # 3.11 builds the abi3 wheel, for every later Python that has a GIL.
        python: ["3.11", "3.14t"]
        platform:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, libc: "2014" }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, libc: "2014" }
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, libc: musllinux_1_2 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, libc: musllinux_1_2 }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    env:
      PYTHON: python${{ matrix.python }}
      MUSL: ${{ endsWith(matrix.platform.target, 'musl') }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python .ci/absolute_links.py
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.platform.target }}
          manylinux: ${{ matrix.platform.libc }}
          # On Linux the build runs in a container, which has its own Pythons.
          args: >-
            --release --locked --out dist
            --interpreter ${{ runner.os == 'Linux' && env.PYTHON || 'python' }}

      - name: Test on musl
        if: env.MUSL == 'true'
        run: |
          docker run --rm --volume "$PWD:/io" --workdir /io "quay.io/pypa/musllinux_1_2_$(uname -m)" \
            "$PYTHON" .ci/check_wheel.py
      # matplotlib has no wheel for musl on Arm, and polars has none for a Python without the GIL.
      - name: Test the commands on musl
        if: matrix.platform.target == 'x86_64-unknown-linux-musl' && matrix.python == '3.11'
        run: |
          docker run --rm --volume "$PWD:/io" --workdir /io quay.io/pypa/musllinux_1_2_x86_64 \
            "$PYTHON" .ci/check_wheel.py --commands
      - name: Test with the newest NumPy
        if: env.MUSL == 'false'
        run: python .ci/check_wheel.py
      - name: Test with the oldest NumPy
        if: env.MUSL == 'false' && matrix.python == '3.11'
        run: python .ci/check_wheel.py --numpy oldest
      - name: Test the commands
        if: env.MUSL == 'false' && matrix.python == '3.11'
        run: python .ci/check_wheel.py --commands
      # An import that turns the GIL on fails this too.
      - name: Test the extras that install without the GIL
        if: matrix.platform.target == 'x86_64-unknown-linux-gnu' && matrix.python == '3.14t'
        run: python .ci/check_wheel.py --extras dask plot prometheus sklearn testing -- tests/integrations
      - uses: actions/setup-python@v6
        if: env.MUSL == 'false' && matrix.python == '3.11'
        with:
          python-version: "3.15"
      - name: Test on the newest Python
        if: env.MUSL == 'false' && matrix.python == '3.11'
        run: python .ci/check_wheel.py
      - name: Test the commands on the newest Python
        if: env.MUSL == 'false' && matrix.python == '3.11'
        run: python .ci/check_wheel.py --commands

      - uses: actions/upload-artifact@v6
        with:
          name: dist-${{ matrix.platform.target }}-${{ matrix.python }}
          path: dist/*.whl
          if-no-files-found: error
