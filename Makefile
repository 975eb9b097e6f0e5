# Each target does its own set-up on a machine that has rustup.

.PHONY: demo test lint install wasm-target

DEMO := cargo run --locked --quiet --package autorag-host -- --config examples/quickstart/config.json

demo: wasm-target
	cargo build --locked --package autorag-host
	$(DEMO) refresh
	$(DEMO) search "roof inspection" --top-k 3

test: wasm-target
	cargo test --locked --workspace

install: wasm-target
	cargo install --locked --path host/cli

# Every crate that is, or goes into, a component.
GUESTS = $(shell sed -n 's/^name = "\(.*\)"/--package=\1/p' sdk/Cargo.toml $(wildcard connectors/*/Cargo.toml connectors/lib/*/Cargo.toml extractors/*/Cargo.toml sdk/templates/*/Cargo.toml examples/connectors/*/Cargo.toml tests/guests/*/Cargo.toml))

lint: wasm-target
	rustup component add rustfmt clippy
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --target wasm32-wasip2 $(GUESTS) -- -D warnings

wasm-target:
	@rustup target list --installed | grep -qx wasm32-wasip2 || rustup target add wasm32-wasip2
