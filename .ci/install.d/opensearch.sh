# shellcheck shell=bash
# The cluster of the second store. It does not start without these two folders.
conda opensearch opensearch=3.5
mkdir -p "$AUTORAG_TOOLS"/opensearch/libexec/opensearch/{plugins,extensions}
