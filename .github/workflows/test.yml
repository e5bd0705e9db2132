name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    # The tests are written against Debian 12's lavapipe, adb and Chromium.
    container: debian:12
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  targets:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: scripts/check-targets

  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo test --locked --workspace --exclude frametare-fuzz
      - run: cargo run --locked --package frametare -- doctor
      - run: cargo run --locked --package frametare -- record -o run.tare -- cargo --version
      - run: cargo run --locked --package frametare -- verify run.tare
