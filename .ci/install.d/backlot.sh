# shellcheck shell=bash
# An emulator of Slack, Notion, GitHub, Gmail and Drive, which its authors measure against the live services.
pypi backlot backlot==0.1.0
