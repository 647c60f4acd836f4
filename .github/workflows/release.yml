# Builds and tests every package on each platform. A version tag also publishes them.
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
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2022 }
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: cargo test --locked
      - name: Build the wheel
        run: pip wheel --no-deps --wheel-dir dist .
      - name: Tag the wheel with the C library that it needs
        if: runner.os == 'Linux'
        run: |
          pip install auditwheel patchelf
          auditwheel repair --wheel-dir dist dist/*-linux_*.whl
          rm dist/*-linux_*.whl
      - name: Try the wheel
        run: |
          pip install apsw dist/*.whl
          python -c 'import apsw, sqlite_lnn; sqlite_lnn.load(apsw.Connection(""))'
          lnn query examples/stations.csv --at 4.9,52.37
      - name: Pack the command and the extension
        run: |
          node node/build.js
          mkdir archive
          cp LICENSE-* README.md node/prebuilds/*/* archive
          if [ "$RUNNER_OS" = Windows ]; then cp target/release/lnn.exe archive; else cp target/release/lnn archive; fi
          tar -czf "dist/sqlite-lnn-$PLATFORM.tar.gz" -C archive .
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.platform }}
          path: dist
      - uses: actions/upload-artifact@v4
        with:
          name: prebuilds-${{ matrix.platform }}
          path: node/prebuilds

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Check the tag against the version
        run: test "$GITHUB_REF_NAME" = "v$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')"
      - uses: actions/download-artifact@v4
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - uses: actions/download-artifact@v4
        with:
          pattern: prebuilds-*
          path: node/prebuilds
          merge-multiple: true
      - name: Gather the Python packages
        run: |
          pipx run build --sdist --outdir dist/python
          mv dist/*.whl dist/python
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --notes-file CHANGELOG.md dist/*.tar.gz dist/python/*
      # Each registry must list this workflow as a trusted publisher.
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: dist/python
      - name: Publish to npm
        working-directory: node
        run: |
          cp ../LICENSE-* .
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm publish --ignore-scripts
          git checkout package.json
      - uses: rust-lang/crates-io-auth-action@v1
        id: crates
      - name: Publish the crate
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.crates.outputs.token }}
        run: cargo publish --locked
