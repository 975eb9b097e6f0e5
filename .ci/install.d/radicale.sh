# shellcheck shell=bash
# A real CalDAV server.
debian radicale
