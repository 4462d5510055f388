name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustc --version > rust-version.txt
      # Polars takes minutes to compile, and changes only with these files.
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/git
            ~/.cargo/registry
            target
          key: cargo-${{ hashFiles('Cargo.toml', 'Cargo.lock', 'rust-version.txt') }}
      - run: cargo test
      - run: cargo run -- check
