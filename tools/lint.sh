#!/bin/bash
# lint.sh format|tidy|shell: one kind of check, on all the code in the tree.
set -euo pipefail

files() {
    find . \( -name build -o -name build-aux -o -name dist -o -name .git \) -prune -o \
        -type f \( "$@" \) -printf '%P\0'
}

case $1 in
format)
    files -name '*.[ch]' | xargs -0 clang-format --dry-run --Werror
    ;;
tidy)
    # A process for each file: the analyzer carries state from one to the next.
    files -name '*.c' | xargs -0 -P "$(nproc)" -I {} clang-tidy --quiet {} -- \
        -std=gnu11 -D_GNU_SOURCE -I. -Ibuild/obj -DPLUGIN_DIR='""' -DLIBEXEC_DIR='""' 2>&1 |
        { grep -v ' generated\.$' || true; }
    ;;
shell)
    files -name '*.sh' -o -name '*.bash' -o -name '*.bats' -o -name dev -o -name run |
        xargs -0 shellcheck --external-sources
    ;;
esac
