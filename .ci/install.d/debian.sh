# shellcheck shell=bash
# A real web server for the feeds, and the reference for PDF text.
debian nginx-light poppler-utils
