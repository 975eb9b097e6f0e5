# shellcheck shell=bash
# The protocol's own Python client: the current one, and the last that opens with `initialize`.
pypi mcp mcp==2.4.1
pypi mcp-1 mcp==1.30.0
