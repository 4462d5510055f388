name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Polars takes minutes to compile, and changes only with these files.
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/git
            ~/.cargo/registry
            target
          key: cargo-${{ hashFiles('Cargo.toml', 'Cargo.lock') }}
          restore-keys: cargo-
      - run: rustup update stable
      - run: cargo test
      - run: cargo run -- check
