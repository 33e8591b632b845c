# Steps that `dist generate` puts before each build in workflows/release.yml.
- name: Use the Rust that the tests use
  run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
- name: Write man pages, completions and licences
  run: scripts/release-files.sh
