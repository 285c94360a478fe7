# Builds the packages, tries each binary, and keeps them as artefacts. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  advisories:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: .ci/install-deny
      - run: .ci/check-advisories --fetch

  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          manylinux: "2_28"
          args: --release --out dist
      - name: Install the wheel, and deploy the example with it
        env:
          LC_ALL: en_US.UTF-8
        run: |
          pip install dist/*.whl ansible-core
          .ci/check-installed "$(command -v settle)"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist/*.whl
          if-no-files-found: error

  collection:
    needs: wheel
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v5
        with:
          name: wheel-x86_64-unknown-linux-gnu
      - name: Write the collection, and pack it
        run: |
          pip install ./*.whl ansible-core
          ansible-galaxy collection build "$(settle ansible install --collection-only source)"
      - uses: actions/upload-artifact@v4
        with:
          name: collection
          path: settle-aws-*.tar.gz
          if-no-files-found: error
