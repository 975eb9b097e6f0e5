# Each target does its own set-up on a machine that has rustup.

.PHONY: demo test build-tests check-format lint crashes fuzz install dist wasm-target

packages = $(shell for file in $(wildcard $(1)); do sed -n '/^name = /{s/name = "\(.*\)"/--package=\1/p;q;}' $$file; done)

# The two are built apart, so that the guests' features neither change nor rebuild the host's dependencies.
HOST := $(call packages,host/*/Cargo.toml)
GUESTS := $(call packages,$(addsuffix /Cargo.toml,sdk sdk/templates/* connectors/* connectors/lib/* extractors/* examples/connectors/* tests/guests/* tests/bench/native))

DEMO := target/debug/autorag-host --config examples/quickstart/config.json

demo: wasm-target
	cargo build --locked --package autorag-host --target-dir target
	$(DEMO) refresh
	$(DEMO) search "roof inspection" --top-k 3

# TESTS goes to each test program: `make test TESTS=--include-ignored`, or a part of a test's name.
test: wasm-target
	cargo test --locked $(HOST) -- $(TESTS)
	cargo test --locked --profile guest-native $(GUESTS) -- $(TESTS)

build-tests: wasm-target
	cargo test --locked $(HOST) --no-run
	cargo test --locked --profile guest-native $(GUESTS) --no-run

# Every fault at every change to the store, and 200 kills, of a release build.
crashes: wasm-target
	cargo build --locked --release --package autorag-host
	AUTORAG_BIN=$(CURDIR)/target/release/autorag-host AUTORAG_CRASHES=all \
		cargo test --locked $(HOST) --test e2e -- --include-ignored --nocapture crashes::

# Each target in turn, or those in FUZZ_TARGETS.
FUZZ_SECONDS := 600
fuzz:
	bash tests/fuzz/run $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# The release archive, in $(TARGET_DIR)/dist.
PROFILE := release
TARGET_DIR := target
dist: wasm-target
	@python3 packaging/dist.py --profile "$(PROFILE)" --target-dir "$(TARGET_DIR)"

install: wasm-target
	cargo install --locked --path host/cli

check-format:
	@cargo fmt --version && cargo clippy --version || rustup component add rustfmt clippy
	cargo fmt --all --check
	rustfmt --edition 2024 --check tests/fuzz/src/*.rs tests/fuzz/targets/*.rs

lint: check-format wasm-target
	cargo clippy --locked $(HOST) --all-targets -- -D warnings
	cargo clippy --locked --profile guest-native $(GUESTS) --all-targets -- -D warnings
	cargo clippy --locked --profile guest-native $(GUESTS) --target wasm32-wasip2 -- -D warnings

wasm-target:
	@rustup target list --installed | grep -qx wasm32-wasip2 || rustup target add wasm32-wasip2
