#!/bin/sh
# Writes what the packages hold besides the program, in target/release-files: man pages, completions and licences.
set -eu
cd "$(dirname "$0")/.."

# The same build that `dist` makes, so that it is made once.
host=$(rustc -vV | sed -n 's/^host: //p')
xscriptd() { cargo run --quiet --locked --profile dist --target "$host" --package xscriptd -- "$@"; }

out=target/release-files
rm -rf "$out"
mkdir -p "$out/completions"
xscriptd manuals "$out/man"
xscriptd completions bash >"$out/completions/xscriptd.bash"
xscriptd completions fish >"$out/completions/xscriptd.fish"
xscriptd completions zsh >"$out/completions/_xscriptd"

# The licences of the crates that are linked in, and of what they bundle, such as jemalloc.
cargo tree --locked --edges normal --prefix none --format '{p}' | awk 'NF == 2 { print $1 "-" substr($2, 2) }' | sort -u |
    while read -r crate; do
        find "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$crate" -type f ! -name '*.rs' \
            \( -iname 'licen[cs]e*' -o -iname 'copy*' -o -iname 'notice*' \) | sort
    done |
    while read -r file; do
        printf '\n===== %s\n\n' "${file#*/registry/src/*/}"
        cat "$file"
    done >"$out/LICENSE-THIRD-PARTY"
