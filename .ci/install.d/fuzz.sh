# shellcheck shell=bash
# Builds and runs the targets of tests/fuzz.
once cargo-fuzz cargo install --quiet --locked --debug --config profile.dev.debug=false --root "$AUTORAG_TOOLS/cargo-fuzz" cargo-fuzz@0.13.2
