# Add to .gitlab-ci.yml, and set the variable FITCHECK_REPOSITORY to fitcheck's git URL.
.fitcheck:
  image: rust:latest
  before_script:
    - cargo install --locked --git "$FITCHECK_REPOSITORY" cargo-fitcheck

mutants:
  extends: .fitcheck
  parallel: 4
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
