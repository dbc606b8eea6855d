name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  workflows:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          # The last one runs the build; the other is for the tests of native access.
          java-version: |
            25
            17
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            ~/.gradle/caches/modules-2
            ~/.gradle/flink-distributions
            target
          key: ${{ runner.os }}-${{ hashFiles('Cargo.lock', 'gradle/libs.versions.toml') }}
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: test-logs
          path: |
            **/build/reports/tests
            tests/build/clusters/*/*/*.log
