# Add to .gitlab-ci.yml, and set two variables: FITCHECK_REPOSITORY to fitcheck's git URL, and
# FITCHECK_COMMIT to one of its commits, so that all jobs have the same version.
.fitcheck:
  image: rust:latest
  before_script:
    # Outside the checkout, the image's Rust builds the command, whatever your rust-toolchain.toml names.
    - (cd / && cargo install --locked --git "$FITCHECK_REPOSITORY" --rev "$FITCHECK_COMMIT" cargo-fitcheck)

mutants:
  extends: .fitcheck
  parallel: 4
  # A branch starts from the verdicts of the default branch. For that, turn off "Use separate caches for protected branches",
  # and only where you trust everyone who can push.
  cache:
    key: fitcheck-$CI_NODE_INDEX-$CI_COMMIT_REF_SLUG
    fallback_keys: [fitcheck-$CI_NODE_INDEX-$CI_DEFAULT_BRANCH]
    paths: [target/fitcheck-cache]
  script:
    - cargo fitcheck --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shards/$CI_NODE_INDEX"
  artifacts:
    paths: [shards]

mutation-score:
  extends: .fitcheck
  needs: [mutants]
  script:
    - cargo fitcheck merge --out report --min-score 80 --format gitlab,junit shards/*
  artifacts:
    when: always
    paths: [report]
    reports:
      codequality: report/gitlab.json
      junit: report/junit.xml
