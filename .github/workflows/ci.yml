name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    services:
      weaviate:
        image: semitechnologies/weaviate:1.39.0
        ports:
          - 127.0.0.1:8080:8080
          - 127.0.0.1:50051:50051
        env:
          DISABLE_TELEMETRY: "true"
          GO_PROFILING_DISABLE: "true"
          AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED: "true"
          PERSISTENCE_DATA_PATH: /var/lib/weaviate
          CLUSTER_HOSTNAME: node1
          DEFAULT_VECTORIZER_MODULE: none
          API_BASED_MODULES_DISABLED: "true"
          AUTOSCHEMA_ENABLED: "false"
        options: >-
          --health-cmd "wget -q -O /dev/null http://127.0.0.1:8080/v1/.well-known/ready"
          --health-interval 2s --health-timeout 3s --health-retries 60
    env:
      TALLYHOP_TEST_WEAVIATE: weaviate://127.0.0.1:8080
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: pyproject.toml
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tallyhop/models
          key: models-${{ hashFiles('tallyhop/models/*.py', 'tallyhop/core/settings.py') }}
      - run: .ci/run

  installs:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make installs
