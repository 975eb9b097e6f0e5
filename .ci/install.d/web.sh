# shellcheck shell=bash
# Real browsers for the page, a driver and an accessibility checker for them, and the page's linter and type checker.
debian chromium firefox-esr fonts-inter fonts-sil-charis
node web playwright-core@1.64.1 axe-core@4 eslint@9 @eslint/js@9 globals@16 typescript@5
# Independent readers of the OpenAPI description and of the metrics.
pypi openapi openapi-spec-validator jsonschema prometheus-client
