# shellcheck shell=bash
# The linters of packaging/lint.
conda packaging cargo-deny=0.19.0 actionlint=1.7.12
