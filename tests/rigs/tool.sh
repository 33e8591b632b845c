#!/bin/bash
# Prints the path of a tool that the tests need, after installing its pinned version if that is missing.
#
#   tool.sh NAME
#
# Tools are kept in XSCRIPTD_TEST_TOOLS. For codex, copilot, eslint, gemini and pi the path is an npm prefix, for
# geckodriver, node22 and rust-for-macos a conda prefix, for playwright a folder of Python packages, and for the
# others, the program.
set -euo pipefail

tools=${XSCRIPTD_TEST_TOOLS:-/var/cache/xscriptd-test-tools}

from_npm() { npm install --prefix "$1" --ignore-scripts --no-audit --no-fund "${@:2}"; }
with_eslint_rules() { from_npm "$@" @eslint/js@10.0.1; }
from_pypi() { python3 -m pip install --quiet --target "$1" "$2"; }
from_conda_forge() { micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:2}"; }
# conda-forge has no standard library for macOS at Rust 1.95.
with_macos_library() { from_conda_forge "$@" rust-std-aarch64-apple-darwin=1.96.0; }
# Unoptimized, whatever their own manifests say, since each runs for seconds and takes minutes to build.
from_crates_io() {
    local all='profile.dev.package."*"'
    CARGO_TARGET_DIR=$tools/target CARGO_NET_OFFLINE=false CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0 \
        cargo install --quiet --debug --locked --root "$1" "$2" --config "$all.opt-level=0" \
        --config "$all.debug-assertions=false" --config "$all.overflow-checks=false"
}

# provide FOLDER INSTALLER PACKAGE PATH_IN_FOLDER
provide() {
    local folder=$tools/$1
    if [ ! -e "$folder/.complete" ]; then
        rm -rf "$folder"
        mkdir -p "$tools"
        "$2" "$folder" "$3" >&2
        touch "$folder/.complete"
    fi
    realpath -e "$folder/$4"
}

case ${1:-} in
    actionlint) provide actionlint-1.7 from_conda_forge actionlint=1.7 bin/actionlint ;;
    axe) provide axe-4.14.1 from_npm axe-core@4.14.1 node_modules/axe-core/axe.min.js ;;
    cargo-deb) provide cargo-deb-3.8.0 from_crates_io cargo-deb@3.8.0 bin/cargo-deb ;;
    cargo-semver-checks) provide cargo-semver-checks-0.51.0 from_crates_io cargo-semver-checks@0.51.0 bin/cargo-semver-checks ;;
    claude)
        provide claude-2.1.358 from_npm @anthropic-ai/claude-code@2.1.358 \
            "node_modules/@anthropic-ai/claude-code-linux-$(node -p process.arch)/claude"
        ;;
    codex) provide codex-0.177.3 from_npm @openai/codex@0.177.3 . ;;
    copilot) provide copilot-1.0.102 from_npm @github/copilot@1.0.102 . ;;
    dist) provide dist-0.34.0 from_crates_io cargo-dist@0.34.0 bin/dist ;;
    eslint) provide eslint-10.17.0 with_eslint_rules eslint@10.17.0 . ;;
    geckodriver) provide geckodriver-0.37 from_conda_forge geckodriver=0.37 . ;;
    gemini) provide gemini-0.72.0 from_npm @google/gemini-cli@0.72.0 . ;;
    maturin) provide maturin-1.17.1 from_pypi maturin==1.17.1 bin/maturin ;;
    node22) provide nodejs-22 from_conda_forge nodejs=22 . ;;
    opencode1) provide opencode-1.19.5 from_npm opencode-ai@1.19.5 "node_modules/opencode-linux-$(node -p process.arch)/bin/opencode" ;;
    opencode2) provide opencode-2.2.5 from_npm @opencode/cli@2.2.5 "node_modules/@opencode/cli-linux-$(node -p process.arch)/bin/opencode" ;;
    pi) provide pi-1.10.0 from_npm @earendil-works/pi-coding-agent@1.10.0 . ;;
    playwright) provide playwright-1.63.0 from_pypi playwright==1.63.0 . ;;
    restic) provide restic-0.18 from_conda_forge restic=0.18 bin/restic ;;
    ruff) provide ruff-0.16.9 from_conda_forge ruff=0.16.9 bin/ruff ;;
    rust-for-macos) provide rust-for-macos-1.96.0 with_macos_library rust=1.96.0 . ;;
    tsc) provide typescript-7.1.2 from_npm typescript@7.1.2 node_modules/.bin/tsc ;;
    uv) provide uv-0.13.15 from_pypi uv==0.13.15 bin/uv ;;
    weed) provide seaweedfs-4.18 from_conda_forge seaweedfs=4.18 bin/weed ;;
    *)
        echo "$0: no tool is called '${1:-}'; see the list in this file" >&2
        exit 2
        ;;
esac
