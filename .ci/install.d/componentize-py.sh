# shellcheck shell=bash
# Makes a component of the Python example.
pypi componentize-py componentize-py==0.25.1
