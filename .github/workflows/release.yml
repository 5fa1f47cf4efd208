# Builds the archive and the wheel, tries them, and keeps them with the workflow's run. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    # The oldest image, since the programs need a C library at least as new as the one that they were built with.
    runs-on: ubuntu-22.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: make dist
      - uses: actions/upload-artifact@v4
        with:
          name: skillgauge
          path: dist/
          if-no-files-found: error

  try:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: skillgauge
          path: dist/
      - id: wheel
        run: echo "path=$(echo dist/*.whl)" >> "$GITHUB_OUTPUT"
      - name: Install the wheel through the action, and plan an eval
        uses: ./
        with:
          wheel: ${{ steps.wheel.outputs.path }}
          skill: examples/release-notes
          agent: anthropic:MODEL
          arguments: --dry-run
      - run: skillgauge doctor
