# shellcheck shell=bash
debian shellcheck
pypi lint ruff==0.17.8 mypy==2.5.0
