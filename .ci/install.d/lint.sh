# shellcheck shell=bash
debian shellcheck
pypi lint ruff mypy
