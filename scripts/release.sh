#!/bin/sh
# Builds a release archive for this system: the binary, man pages, completions, docs and licences.
#
#   release.sh [FOLDER]      by default target/dist
#
# Prints the archive's path. Its SHA-256 lies beside it.
set -eu
out=$(mkdir -p "${1:-target/dist}" && cd "${1:-target/dist}" && pwd)
cd "$(dirname "$0")/.."
cargo build --release --locked >&2

built=${CARGO_TARGET_DIR:-target}/release/xscriptd
name=$("$built" --version | tr ' ' -)-$(rustc -vV | sed -n 's/^host: //p')
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
top=$stage/$name
mkdir -p "$top/completions" "$top/scripts"

strip -o "$top/xscriptd" "$built"
"$built" manuals "$top/man"
"$built" completions bash >"$top/completions/xscriptd.bash"
"$built" completions fish >"$top/completions/xscriptd.fish"
"$built" completions zsh >"$top/completions/_xscriptd"
cp -R README.md LICENSE-APACHE LICENSE-MIT docs "$top"
cp scripts/recover.sh "$top/scripts"

# The licences of the crates that are linked in.
cargo tree --locked --edges normal --prefix none --format '{p}' | awk 'NF == 2 { print $1 "-" substr($2, 2) }' | sort -u |
    while read -r crate; do
        for file in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$crate"/[LlCN][IiO][CcPT][EeYI]*; do
            if [ -f "$file" ]; then printf '\n===== %s: %s\n\n' "$crate" "${file##*/}" && cat "$file"; fi
        done
    done >"$top/LICENSE-THIRD-PARTY"

tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
(cd "$out" && shasum -a 256 "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$out/$name.tar.gz"
