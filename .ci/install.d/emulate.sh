# shellcheck shell=bash
# An emulator of GitHub and Google that can be written to. It needs a newer Node than Debian's.
conda node nodejs=24
node emulate emulate@0.12.2
