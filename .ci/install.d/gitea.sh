# shellcheck shell=bash
# A real forge, with real permissions.
conda gitea gitea=1.25
