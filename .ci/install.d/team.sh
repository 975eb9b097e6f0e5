# shellcheck shell=bash
# An OpenID Connect provider, which needs a newer Node than Debian's, and the checker of Prometheus's rules.
conda node nodejs=24
node oidc oidc-provider@9
debian prometheus
