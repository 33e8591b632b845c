#!/bin/bash
# Prints the path of a tool that the tests need, after installing its pinned version if that is missing.
#
#   tool.sh claude|codex|restic|ruff|weed
#
# Tools are kept in XSCRIPTD_TEST_TOOLS. For codex the path is an npm prefix; for the others, the program.
set -euo pipefail

tools=${XSCRIPTD_TEST_TOOLS:-/var/cache/xscriptd-test-tools}

from_npm() { npm install --prefix "$1" --ignore-scripts --no-audit --no-fund "$2"; }
from_conda_forge() { micromamba create --quiet --yes --prefix "$1" --channel conda-forge "$2"; }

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
    claude)
        provide claude-2.1.358 from_npm @anthropic-ai/claude-code@2.1.358 \
            "node_modules/@anthropic-ai/claude-code-linux-$(node -p process.arch)/claude"
        ;;
    codex) provide codex-0.177.3 from_npm @openai/codex@0.177.3 . ;;
    restic) provide restic-0.18 from_conda_forge restic=0.18 bin/restic ;;
    ruff) provide ruff-0.16.9 from_conda_forge ruff=0.16.9 bin/ruff ;;
    weed) provide seaweedfs-4.18 from_conda_forge seaweedfs=4.18 bin/weed ;;
    *)
        echo "usage: $0 claude|codex|restic|ruff|weed" >&2
        exit 2
        ;;
esac
