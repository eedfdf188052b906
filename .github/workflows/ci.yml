name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

# The containers are Debian 12, whose compilers the warnings are kept clean for.
jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: python:3.11-bookworm
      # The cluster's tests make network namespaces, and Ray and Chromium want shared memory.
      options: --privileged --shm-size 2g
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # For the Python 3.7 of the live Slay bot.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  portability:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: |
          apt-get update
          apt-get install --yes clang-16 libc++-16-dev libc++abi-16-dev g++-mingw-w64-x86-64-posix
      - run: make portability CLANG=clang++-16

  installs:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", compiler: g++ }
          - { python: "3.13", compiler: clang++ }
    container: python:${{ matrix.python }}-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "*"
      - run: apt-get update && apt-get install --yes clang
      - run: make installs CXX=${{ matrix.compiler }}

  wheels:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install --constraint constraints.txt cibuildwheel
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.system }}
          path: dist/*.whl

  royalegym:
    # It follows another project's releases, so its failure does not fail the run.
    continue-on-error: true
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container: python:3.12-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: .ci/royalegym
