# shellcheck shell=bash
# Real rclone, and a Drive with a change log. The mock does not declare the two packages that it runs on.
conda rclone rclone=1.73.3
node drive-mock google-drive-mock@1.2.0 express@5 cors@2
