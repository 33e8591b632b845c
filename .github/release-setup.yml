# Steps that `dist generate` puts before each build in workflows/release.yml.
- name: Write man pages, completions and licences
  run: scripts/release-files.sh
