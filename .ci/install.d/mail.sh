# shellcheck shell=bash
# A real IMAP server, and both major versions of himalaya. conda-forge has only the first.
debian dovecot-imapd openssl
conda himalaya-1 himalaya=1.1.0
once himalaya-2 cargo install --quiet --locked --debug --config profile.dev.debug=false --root "$AUTORAG_TOOLS/himalaya-2" \
    --no-default-features --features imap,rustls-ring himalaya@2.2.1
