# shellcheck shell=bash
# The reference for mail queries and threads.
debian notmuch
