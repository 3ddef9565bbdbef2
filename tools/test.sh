#!/bin/bash
# ./dev test, from the top of a built tree. Every suite speaks TAP, and one line sums them up.
set -uo pipefail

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

fabric_tests() {
    tests/fabric/topology.sh >build/fabric.topo &&
        ./dev cluster --root --fabric build/fabric.topo -- bats --tap --timing tests/fabric
}

all_suites() {
    check clang-format tools/lint.sh format
    check shellcheck tools/lint.sh shell
    check clang-tidy tools/lint.sh tidy
    suite 'unit tests' unit_tests
    check 'make distcheck' make -C build/obj -j"$(nproc)" distcheck
    [[ -z ${RIGGING_FULL:-} ]] || check 'building LAM' tools/lam.sh build/lam
    suite 'cluster tests' ./dev cluster --root -- bats --tap --timing tests/cluster
    suite 'fabric tests' fabric_tests
    suite 'containment on cgroup v2, in QEMU' env PATIENCE_S=40 \
        ./dev cluster -N2 --vm v2 --root -- bats --tap --timing --filter-tags cgroups tests/cluster
    suite 'tests with clusters of their own' bats --tap --timing tests/standalone
}

all_suites 2>&1 | awk '
    /^not ok/ { failed++ }
    /^ok.* # skip/ { skipped++; print; next }
    /^ok/ { passed++; if (/: Passed$/) next }
    { print; fflush() }
    END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped; exit failed > 0 }'
