# A tag such as v0.1.0 makes a draft release with an archive for each platform. Started by hand, it only builds them.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        # An old Ubuntu, because a binary needs the C library that it was built with, or a newer one.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-14, windows-2022]
    runs-on: ${{ matrix.os }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target wasm32-wasip2
      - run: python packaging/dist.py
      - name: Run the main job
        run: |
          cp -r examples/quickstart "$RUNNER_TEMP"
          target/release/autorag-host --config "$RUNNER_TEMP/quickstart/config.json" refresh
          target/release/autorag-host --config "$RUNNER_TEMP/quickstart/config.json" search roof inspection | grep -i roof
      - name: Check the tag against the version
        if: github.ref_type == 'tag'
        run: test "$(target/release/autorag-host --version)" = "autorag-host ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist/*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
