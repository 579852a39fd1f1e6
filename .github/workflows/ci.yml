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
      - run: rustup update stable && rustup default stable
      - run: .ci/run

  # The command reads some output of cargo and rustc that is not stable. Beta shows a change before users meet it.
  beta:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install beta --profile minimal --component rustfmt
      - run: cargo +beta test --locked -p cargo-fitcheck -p 'fitcheck-*'

  # Building the command needs Rust 1.91. The library, and the projects that the command tests, need only Rust 1.89.
  oldest-rust:
    runs-on: ubuntu-latest
    env:
      FITCHECK_TEST_TOOLCHAIN: "1.89"
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.89 1.91 --profile minimal --component rustfmt
      - run: cargo +1.89 check --locked -p fitcheck -p fitcheck-probe -p fitcheck-caller
      - run: cargo +1.91 test --locked -p cargo-fitcheck -p 'fitcheck-*'

  library:
    strategy:
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked -p fitcheck -p fitcheck-core -p fitcheck-manual -p fitcheck-matrix --all-features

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
