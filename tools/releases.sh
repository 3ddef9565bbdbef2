#!/bin/bash
# releases.sh [SUITE...]: the cluster tests on the Slurm of other Debian releases, as one TAP stream.
# Newer Slurm takes cgroup v2 only where there is no v1 beside it, so that part runs in QEMU.
set -uo pipefail
TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source=tools/build.sh
source "$TOP/tools/build.sh"
cd "$TOP" || exit

# part NAME COMMAND...: a test of its own, after the command's tests, all named for the release.
part() {
    local result=ok
    "${@:2}" </dev/null 2>&1 | sed -uE "/^1\.\./d; s/^((not )?ok) [0-9]+/\1 - $suite, $1:/" || result='not ok'
    echo "$result - $suite, $1"
    [[ $result == ok ]]
}

prepare() {
    install_packages "${SYSTEM_PACKAGES[@]}" &&
        "${AS_ROOT[@]}" tools/system.sh "$suite" "${BASE_PACKAGES[@]}" "${CLUSTER_TEST_PACKAGES[@]}" -- slurmd --version &&
        ./dev --on "$suite" cluster -N1 -- true &&
        tests/fabric/topology.sh >"build/on/$suite/fabric.topo"
}

# on_cluster CLUSTER-OPTIONS BATS-ARGUMENT...
on_cluster() {
    local options
    read -ra options <<<"$1"
    ./dev --on "$suite" cluster --root "${options[@]}" -- bats --tap --timing "${@:2}"
}

# Under emulation, merely reading the other files would take minutes.
on_cgroup_v2() {
    local tagged
    mapfile -t tagged < <(grep -lE '^# bats .*_tags=(cgroups|sample)' tests/cluster/*.bats)
    PATIENCE_S=90 CLUSTER_START_TIMEOUT_S=300 \
        on_cluster '-N3 --vm v2' --filter-tags cgroups --filter-tags sample "${tagged[@]}"
}

(($# > 0)) || set -- trixie sid
for suite; do
    part build prepare || continue
    part 'cluster tests' on_cluster '' tests/cluster
    part 'fabric tests' on_cluster '--fabric build/fabric.topo' tests/fabric
    part 'cgroup v2' on_cgroup_v2
done | awk '
    /^(not )?ok - / { failed += /^not/; sub(/ok - /, "ok " ++count " - "); print; fflush(); next }
    { print (/^#/ ? "" : "# ") $0 }
    END { print "1.." count; exit failed > 0 }'
