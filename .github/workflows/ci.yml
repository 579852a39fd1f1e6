name: CI
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    env:
      CHROMIUM: /usr/bin/google-chrome
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  oldest-rust:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.89 1.91 --profile minimal
      - run: cargo +1.89 check --locked -p fitcheck
      - run: cargo +1.91 check --locked -p cargo-fitcheck

  library:
    strategy:
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked -p fitcheck -p fitcheck-matrix --all-features

  command:
    strategy:
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked -p cargo-fitcheck --test command everywhere
      - run: cargo install --locked --path crates/cargo-fitcheck
      - run: cargo fitcheck --manifest-path examples/shop/Cargo.toml --min-score 69
