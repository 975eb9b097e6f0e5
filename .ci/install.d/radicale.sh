# shellcheck shell=bash
# A real CalDAV server, and the time zones without which it refuses an event that names one.
debian radicale python3-tz
