#!/bin/bash
# ./dev test, from the top of a built tree. Every suite speaks TAP, and one line sums them up.
set -uo pipefail
TOP=$PWD
# shellcheck source=tools/build.sh
source tools/build.sh

case ${1:-} in
--full) export RIGGING_FULL=1 ;;
'') unset RIGGING_FULL RIGGING_PEERS ;;
*) echo "dev test: unknown option $1" >&2 && exit 2 ;;
esac

# check NAME COMMAND...: one test, whose output shows only if it fails.
check() {
    local output
    if output=$("${@:2}" 2>&1); then
        echo "ok - $1"
    else
        printf 'not ok - %s\n# %s\n' "$1" "${output//$'\n'/$'\n# '}"
    fi
}

# suite NAME COMMAND...: a suite that breaks off is a failure too.
suite() {
    echo "# $1"
    "${@:2}" </dev/null || echo "not ok - $1 exited with status $?"
}

unit_tests() {
    make -s -C build/obj -j"$(nproc)" unit-tests >&2 &&
        CK_VERBOSITY=silent CK_TAP_LOG_FILE_NAME=- build/obj/unit-tests
}

# on_cluster DIRECTORY OPTION...
on_cluster() {
    ./dev cluster --root "${@:2}" -- bats --tap --timing "$1"
}

emulated_tests() {
    local files=tests/cluster/contain-limits.bats
    [[ -z ${RIGGING_FULL:-} ]] || files=tests/cluster
    PATIENCE_S=40 ./dev cluster -N2 --vm v2 --root -- bats --tap --timing --filter-tags cgroups "$files"
}

package_tests() {
    ./dev package >&2 && "${AS_ROOT[@]}" bats --tap --timing tests/package
}

# These only compute, so they take the time that the clusters spend waiting.
checks() {
    renice 19 "$BASHPID" >/dev/null
    check clang-format tools/lint.sh format
    check shellcheck tools/lint.sh shell
    check clang-tidy tools/lint.sh tidy
    check 'make distcheck' make -C build/obj -j"$(nproc)" distcheck
    suite 'fuzzing, briefly' ./dev fuzz --short
}

clusters() {
    suite 'cluster tests' on_cluster tests/cluster
    suite 'fabric tests' on_cluster tests/fabric --fabric build/fabric.topo
}

full_suites() {
    echo '# under ASan and UBSan'
    RIGGING_SANITIZE=1 PATIENCE_S=40 clusters
    suite packages package_tests
    suite 'other releases of Slurm' tools/releases.sh
}

all_suites() {
    suite 'unit tests' unit_tests
    [[ -z ${RIGGING_FULL:-} ]] || check 'building LAM' tools/lam.sh build/lam
    checks &>build/checks.log &
    tests/fabric/topology.sh >build/fabric.topo
    clusters
    suite faults on_cluster tests/faults
    wait $!
    cat build/checks.log
    suite 'containment on cgroup v2, in QEMU' emulated_tests
    suite 'tests with clusters of their own' bats --tap --timing tests/standalone
    [[ -z ${RIGGING_FULL:-} ]] || full_suites
}

all_suites 2>&1 | awk '
    /^not ok/ { failures[failed++] = $0 }
    /^ok.* # skip/ { skipped++; print; next }
    /^ok/ { passed++; if (/: Passed$/) next }
    { print; fflush() }
    END {
        for (i = 0; i < failed; i++) print "# again: " failures[i]
        printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
        exit failed > 0
    }'
