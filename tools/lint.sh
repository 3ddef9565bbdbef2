#!/bin/bash
# lint.sh format|tidy|shell: one kind of check, on all the code in the tree.
set -euo pipefail

files() {
    find . \( -name build -o -name build-aux -o -name dist -o -name .git \) -prune -o \
        -type f \( "$@" \) -printf '%P\0'
}

# A process for each file: the analyzer carries state from one to the next.
tidy() {
    xargs -0 -P "$(nproc)" -I {} clang-tidy-22 --quiet --checks="${CHECKS:-}" {} -- -std=gnu23 -I. "$@" 2>&1 |
        { grep -v ' generated\.$' || true; }
}

case $1 in
format)
    files -name '*.[ch]' | xargs -0 clang-format-22 --dry-run --Werror
    ;;
tidy)
    read -ra libraries < <(pkg-config --cflags smartcols pmix mpich | sed 's/-I/-isystem/g')
    files -name '*.c' ! -name '*.bpf.c' | tidy -D_GNU_SOURCE --embed-dir=build/obj "${libraries[@]}" \
        -DPLUGIN_DIR='""' -DLIBEXEC_DIR='""' -DPMI_LIBRARY_DIR='""' -DPACKAGE_STRING='""' \
        -DFABRIC_CONFIG='""' -DFABRIC_STATE_DIR='""' -isystem/usr/include/opamgt -DIB_STACK_OPENIB \
        -DTEST_DATA='""' -DLAYER_DIR='""' -isystem build/obj -DWITH_INFINIBAND -DWITH_OMNIPATH -DWITH_ETHTOOL \
        -DBIN_DIR='""' -DPACKAGE='""' -DMPI_TYPE='""' -DMPI_TYPE_ID=0
    # BPF's helpers and arguments give pointers as numbers.
    files -name '*.bpf.c' | CHECKS=-performance-no-int-to-ptr \
        tidy -target bpf -g -idirafter "/usr/include/$(cc -print-multiarch)"
    ;;
shell)
    files -name '*.sh' -o -name '*.bash' -o -name '*.bats' -o -name dev -o -name run \
        -o -name '*.prerm' -o -name '*.postrm' |
        xargs -0 shellcheck --external-sources
    ;;
esac
