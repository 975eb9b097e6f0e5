# shellcheck shell=bash
# systemd-analyze reads the unit that `service install` writes. Nothing is started.
debian systemd tzdata
