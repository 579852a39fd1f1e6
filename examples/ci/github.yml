# Copy to .github/workflows/, and set two variables: FITCHECK_REPOSITORY to fitcheck's git URL, and
# FITCHECK_COMMIT to one of its commits, so that all jobs have the same version.
# `+stable` builds the command even if your project's rust-toolchain.toml names an older Rust.
name: Mutation testing
on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "0 3 * * 0"
permissions:
  contents: read
env:
  FITCHECK_REPOSITORY: ${{ vars.FITCHECK_REPOSITORY }}
  FITCHECK_COMMIT: ${{ vars.FITCHECK_COMMIT }}

jobs:
  # Judges what has changed since the last push, and saves the verdicts for pull requests.
  main:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: target/fitcheck-cache
          key: fitcheck-${{ github.sha }}
          restore-keys: fitcheck-
      - run: cargo +stable install --locked --git "$FITCHECK_REPOSITORY" --rev "$FITCHECK_COMMIT" cargo-fitcheck
      - run: cargo fitcheck

  # Judges the changed lines, and shows which mutants elsewhere the pull request has weakened.
  changes:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache/restore@v4
        with:
          path: target/fitcheck-cache
          key: fitcheck-${{ github.event.pull_request.base.sha }}
          restore-keys: fitcheck-
      - run: cargo +stable install --locked --git "$FITCHECK_REPOSITORY" --rev "$FITCHECK_COMMIT" cargo-fitcheck
      - run: cargo fitcheck --since "origin/$GITHUB_BASE_REF" --min-score 80 --format markdown
      - if: ${{ !cancelled() }}
        run: cat target/fitcheck/summary.md >> "$GITHUB_STEP_SUMMARY"

  # Judges every mutant anew, on four machines.
  shard:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    strategy:
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: cargo +stable install --locked --git "$FITCHECK_REPOSITORY" --rev "$FITCHECK_COMMIT" cargo-fitcheck
      - run: cargo fitcheck --shard ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: target/fitcheck/report.json

  merge:
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - run: cargo +stable install --locked --git "$FITCHECK_REPOSITORY" --rev "$FITCHECK_COMMIT" cargo-fitcheck
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
      - run: cargo fitcheck merge --out report --min-score 80 --format markdown shard-*
      - if: ${{ !cancelled() }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
