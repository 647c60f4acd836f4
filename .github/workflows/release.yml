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
          # AlmaLinux 8 has glibc 2.28, so what is built there runs on that and on every later one.
          - { platform: linux-x64, runner: ubuntu-24.04, container: "almalinux:8" }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, container: "almalinux:8" }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2022 }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - name: Install the compilers and Python in the container
        if: matrix.container
        run: |
          dnf install -y gcc git gzip python3.12 python3.12-pip tar util-linux
          python3.12 -m venv /opt/python
          echo /opt/python/bin >>"$GITHUB_PATH"
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
      - uses: actions/setup-python@v5
        if: ${{ !matrix.container }}
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: cargo test --locked
      - name: Build the wheel
        run: pip wheel --no-deps --wheel-dir dist .
      - name: Check that glibc 2.28 is enough, and tag the wheel so
        if: runner.os == 'Linux'
        run: |
          pip install auditwheel patchelf
          auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat --wheel-dir dist dist/*-linux_*.whl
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
          if [ "$RUNNER_OS" = Windows ]; then cp target/release/lnn.{exe,lib} archive; else cp target/release/{lnn,liblnn.a} archive; fi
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
    # npm and crates.io can trust a workflow only for a package that exists. So the first release needs
    # these secrets. Afterwards, list this workflow as a trusted publisher there, and delete them.
    env:
      HAS_CRATES_TOKEN: ${{ secrets.CRATES_TOKEN != '' }}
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
      # PyPI can list this workflow as a pending publisher before the first release.
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: dist/python
      - name: Publish to npm
        working-directory: node
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          [ -z "$NPM_TOKEN" ] || npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          cp ../LICENSE-* .
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm publish --ignore-scripts
          git checkout package.json
      - uses: rust-lang/crates-io-auth-action@v1
        if: env.HAS_CRATES_TOKEN != 'true'
        id: crates
      - name: Publish the crate
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CRATES_TOKEN || steps.crates.outputs.token }}
        run: cargo publish --locked
