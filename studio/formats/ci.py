"""Pipelines that lint, compare and verify a repository's contracts on each pull request."""

from typing import NamedTuple


class Pipeline(NamedTuple):
    file: str  # from the repository's root
    text: str


PIPELINES = {
    "GitHub Actions": Pipeline(
        ".github/workflows/contracts.yml",
        """\
name: contracts
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    env:
      STUDIO_SOURCE: ${{ vars.STUDIO_SOURCE }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: '3.12'
      - run: pip install "$STUDIO_SOURCE"
      - run: studio lint . --format github
      - run: studio diff . --against "origin/$GITHUB_BASE_REF" --check
      - run: studio verify . --db "$STUDIO_DB" --format github
        env:
          STUDIO_DB: ${{ secrets.STUDIO_DB }}
""",
    ),
    "GitLab CI": Pipeline(
        ".gitlab-ci.yml",
        """\
contracts:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
  script:
    - pip install "$STUDIO_SOURCE"
    - studio lint .
    - studio diff . --against "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --check
    - studio verify . --db "$STUDIO_DB" --format junit -o contracts.xml
  artifacts:
    when: always
    reports:
      junit: contracts.xml
""",
    ),
}
