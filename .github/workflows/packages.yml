# The packages that dist does not make. release.yml calls this, and attaches what it uploads.
name: packages

on:
  workflow_call:
    inputs:
      plan:
        required: true
        type: string

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/release-files.sh
      - run: pipx run maturin==1.17.1 build --release --out packages
      - if: runner.os == 'Linux'
        run: cargo install --locked cargo-deb@3.8.0 && cargo deb --no-build --output packages/
      - uses: actions/upload-artifact@v4
        with:
          name: artifacts-packages-${{ matrix.os }}
          path: packages/*
