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
        # As in dist-workspace.toml.
        include:
          - { target: aarch64-apple-darwin, os: macos-15 }
          - { target: x86_64-apple-darwin, os: macos-15 }
          - { target: aarch64-unknown-linux-gnu, os: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { target: x86_64-unknown-linux-gnu, os: ubuntu-24.04, container: "rust:1.95-bookworm" }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: scripts/release-files.sh
      - if: runner.os == 'macOS'
        run: pipx run maturin==1.17.1 build --profile dist --target "$TARGET" --out packages
      - if: runner.os == 'Linux'
        run: |
          apt-get update && apt-get install --yes pipx
          pipx run maturin==1.17.1 build --profile dist --target "$TARGET" --compatibility manylinux_2_34 --out packages
          cargo install --locked cargo-deb@3.8.0
          cargo deb --no-build --profile dist --target "$TARGET" --output packages/
      - uses: actions/upload-artifact@v4
        with:
          name: artifacts-packages-${{ matrix.target }}
          path: packages/*
