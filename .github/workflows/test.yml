name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
env:
  # Incremental builds would double the cache, and a fresh checkout cannot use them.
  CARGO_INCREMENTAL: "0"

jobs:
  linux:
    runs-on: ubuntu-latest
    # The tests are written against Debian 12's lavapipe, adb and Chromium.
    container: debian:12
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: linux-${{ hashFiles('**/Cargo.lock', 'scripts/setup') }}
      - run: .ci/run

  targets:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
            bench/hud/target
          key: targets-${{ hashFiles('**/Cargo.lock', 'scripts/setup') }}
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
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: ${{ matrix.os }}-${{ hashFiles('**/Cargo.lock', 'scripts/setup') }}
      - run: rustup update stable
      - run: cargo test --locked --workspace --exclude frametare-fuzz
      - run: cargo run --locked --package frametare -- doctor
      - run: cargo run --locked --package frametare -- record -o run.tare -- cargo --version
      - run: cargo run --locked --package frametare -- verify run.tare
