paths:
  # dist writes this file, in its own style, and calls a workflow with `$/`, which actionlint 1.7 does not know.
  .github/workflows/release.yml:
    ignore:
      - "SC2001|SC2086|SC2129"
      - 'reusable workflow call "\$/'
