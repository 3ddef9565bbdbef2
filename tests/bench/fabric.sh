#!/bin/bash
# ./dev bench fabric: sweeps of simulated fat trees, and the prolog. It starts clusters of its own.
set -euo pipefail
# shellcheck source=tests/bench/measure.bash
source "$(dirname "$0")/measure.bash"

FABRIC=/run/cluster/fabric
SWEEP=(/run/rigging/bin/srig fabric sweep --json --snapshot "$FABRIC/snapshot")

# measure COMMAND...: leaves "seconds CPU-seconds MADs megabytes" in $FIGURES.
measure() {
    local TIMEFORMAT='%3R %3U %3S' times
    rm -f count
    times=$({ time /usr/bin/time -f %M -o memory env FABRIC_COUNT=count \
        LD_PRELOAD="/run/rigging/lab/fabric-fixture.so:$(echo /usr/lib/*/umad2sim/libumad2sim.so)" \
        "$@" >out 2>errors; } 2>&1) || { cat errors >&2 && return 1; }
    read -ra FIGURES < <(echo "$times $(<count) $(<memory)" | awk '{ print $1, $2 + $3, $4, $5 / 1024 }')
}

first_sweep() {
    rm -f "$FABRIC/snapshot"
    measure "${SWEEP[@]}" --no-slurm "$@"
    jq -e '.partial == false and .unknown == 0 and .identities_read == .ok' out >/dev/null
    echo "${FIGURES[0]}"
}

repeat_sweep() {
    measure "${SWEEP[@]}"
    jq -e '.identities_read == 0 and .slurm_updates == 0 and .unknown == 0' out >/dev/null
    echo "${FIGURES[1]}"
}

peer_tools() {
    local first
    measure iblinkinfo
    first=("${FIGURES[@]}")
    measure ibqueryerrors --skip-sl
    FIGURES[2]=$((FIGURES[2] + first[2]))
    row %f "${first[1]} + ${FIGURES[1]}"
}

# A controller that knows every host, though none has a slurmd.
start_controller() {
    mkdir state
    grep -Ev '^(NodeName|StateSaveLocation)' /etc/slurm/slurm.conf >slurm.conf
    printf '%s\n' "StateSaveLocation=$PWD/state" SlurmctldPort=6900 "SlurmctldPidFile=$PWD/pid" \
        SlurmdTimeout=0 "NodeName=n[1-$1] State=CLOUD" PrivateData=cloud >>slurm.conf
    export SLURM_CONF=$PWD/slurm.conf
    slurmctld -D &>controller.log &
    until grep -q 'Running as primary' controller.log; do kill -0 $! && sleep 0.1; done
}

sweeps() {
    local hosts=$1 serial four ours peak published mads
    cd "$FABRIC"
    start_controller "$hosts"
    heading "$hosts hosts, 5 ms for each read of a cable"
    serial=$(first_sweep --parallel 1)
    four=$(first_sweep --parallel 4)
    race first_sweep
    ours=${MEDIANS[0]}
    row 'First sweep: one by one %.1f s, four workers %.1f s, ours %.2f s: %.0fx and %.1fx' \
        "$serial" "$four" "$ours" "$serial / $ours" "$four / $ours"
    measure "${SWEEP[@]}"
    published=${FIGURES[0]}
    row 'A sweep that first tells Slurm of every node: %.2f s, %d updates' "$published" "$(jq .slurm_updates out)"
    race peer_tools repeat_sweep
    row 'Repeat sweep, CPU: iblinkinfo and ibqueryerrors %.3f s, ours %.3f s: %.0f%%' \
        "${MEDIANS[@]}" "100 * ${MEDIANS[1]} / ${MEDIANS[0]}"
    peer_tools >/dev/null
    mads=${FIGURES[2]}
    repeat_sweep >/dev/null
    row 'Repeat sweep, MADs: %d and %d: %.0f%%; ours takes %.2f s' "$mads" "${FIGURES[2]}" \
        "100 * ${FIGURES[2]} / $mads" "${FIGURES[0]}"
    peak=${FIGURES[3]}
    echo '* * kind=optic' >rules
    rm snapshot
    measure "${SWEEP[@]}"
    row 'Peak memory: %.0f MB; with optics at every port, a first sweep takes %.0f MB and %.1f s' \
        "$peak" "${FIGURES[3]}" "${FIGURES[0]}"
    for view in show 'show --json' 'show --prometheus' 'show --graphviz' topology 'verify topology'; do
        # shellcheck disable=SC2086
        row "srig fabric $view: %d ms" "$(elapsed_us srig fabric $view --snapshot snapshot) / 1000"
    done
}

# What slurmd runs for the hook, and would not run without it.
hook() {
    SLURM_JOBID=9 SLURM_JOB_ID=9 SLURM_UID=0 SLURM_JOB_UID=0 SLURM_JOB_GID=0 SLURMD_NODENAME=n2 \
        SLURM_NODELIST='n[1-4]' elapsed_us slurmstepd spank prolog </dev/null 2>/dev/null
}

prolog() {
    local plugstack=/etc/slurm/plugstack.conf
    # shellcheck source=tests/fabric/trees.bash
    source tests/fabric/trees.bash
    host_tree n2 | plant /run/host/sys
    echo 'sysfs = /run/host/sys' >/etc/slurm/rigging-fabric.conf
    heading 'The prolog'
    row 'Cold: %.1f ms' "$(hook) / 1000"
    sleep 0.5
    RUNS=$((RUNS * 20)) race hook
    row 'Warm: %.1f ms' "${MEDIANS[0]} / 1000"
    sed -i '/^required/s/$/ fabric-prolog=off/' "$plugstack"
    RUNS=$((RUNS * 20)) race hook
    row 'Of which Slurm takes %.1f ms to start any hook' "${MEDIANS[0]} / 1000"
}

if (($# > 0)); then
    "$@"
    exit
fi
./dev cluster --root -- "$0" prolog
for shape in ${SHAPES:-18,36,18,1 18,18,18,18}; do
    IFS=, read -ra sizes <<<"$shape"
    tools/fat-tree.sh "${sizes[@]}" >build/bench.topo
    CLUSTER_START_TIMEOUT_S=300 ./dev cluster -N1 --root --fabric build/bench.topo -- \
        "$0" sweeps $((sizes[0] * sizes[1] * sizes[3]))
done
