name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  package:
    strategy:
      matrix:
        include:
          # The archive runs on systems whose glibc is at least that of Debian 12.
          - { os: ubuntu-latest, container: "debian:12" }
          - { os: macos-latest, container: "" }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'macOS'
        run: rustup update stable
      - run: scripts/setup package
      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.os }}", path: target/package/*.tar.gz, if-no-files-found: error }

  publish:
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { merge-multiple: true }
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*.tar.gz
        env: { GH_TOKEN: "${{ github.token }}", GH_REPO: "${{ github.repository }}" }
