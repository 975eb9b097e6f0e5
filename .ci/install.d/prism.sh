# shellcheck shell=bash
# A proxy that holds the Discord fake, and the connector's requests, to Discord's own OpenAPI spec.
node prism @stoplight/prism-cli@5.14.2
