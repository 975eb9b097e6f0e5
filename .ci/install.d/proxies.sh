# shellcheck shell=bash
# An HTTP proxy, a SOCKS proxy, and a server that speaks TLS.
debian tinyproxy-bin microsocks nginx-light openssl
