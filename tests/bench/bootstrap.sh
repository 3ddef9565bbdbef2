#!/bin/bash
# pmgr beside Slurm's pmi2, and beside LLNL's server if $RIGGING_PEERS/llnl has its library.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=tests/bench/measure.bash
source tests/bench/measure.bash

EXCHANGE=(open allgather=64 barrier close)
MPI_LIKE=(open allgatherstr allgather=8 alltoall=4 allgather=2 allgather=4 barrier close)

launch() {
    user srun -N4 --ntasks-per-node=$((ranks / 4)) "$@"
}

bare() { elapsed_us launch --mpi=none pmgr-play; }
pmi2() { elapsed_us launch --mpi=pmi2 pmi2-play init exchange fence finalize; }
pmgr() { elapsed_us launch --mpi=pmgr pmgr-play "${EXCHANGE[@]}"; }

bench_exchange() {
    heading "The exchange: whole srun in ms, median of $RUNS. Wire-up is that less the bare launch." \
        'ranks    bare    pmi2    pmgr   pmi2/pmgr   wire-up: pmi2    pmgr   pmi2/pmgr'
    for ranks in 16 64 256 512; do
        race bare pmi2 pmgr
        local none=${MEDIANS[0]} theirs=${MEDIANS[1]} ours=${MEDIANS[2]}
        row '%5d %7.0f %7.0f %7.0f %10.1fx %15.0f %7.0f %11s' "$ranks" "$none/1e3" "$theirs/1e3" \
            "$ours/1e3" "$theirs/$ours" "($theirs-$none)/1e3" "($ours-$none)/1e3" \
            "($ours>$none ? sprintf(\"%.1fx\", ($theirs-$none)/($ours-$none)) : \"in noise\")"
    done
}

# from_gate LAUNCHER...: microseconds from a common start until the last rank is done.
from_gate() {
    local start_ms=$((${EPOCHREALTIME/./} / 1000 + 500 + 5 * ranks))
    "$@" pmgr-play "gate=$((start_ms / 1000)),$((start_ms % 1000))" "${MPI_LIKE[@]}" lap sleep=200 |
        sort -n | tail -n 1
}

as_llnl() {
    LD_LIBRARY_PATH=$llnl MPIRUN_USE_TREES=0 MPIRUN_SHM_ENABLE=0 "$@"
}

their_server() { as_llnl from_gate user pmgr-launch "$ranks"; }
our_agent() { as_llnl from_gate launch --mpi=pmgr; }
our_library() { from_gate launch --mpi=pmgr; }

bench_unmodified() {
    heading "The MPI-like sequence, with LLNL's flat client: ms from a common start, median of $RUNS."
    if [[ ! -d ${RIGGING_PEERS:-/nonexistent}/llnl ]]; then
        echo "skipped: needs LLNL's libpmgr_collective.so.1 in \$RIGGING_PEERS/llnl"
        return
    fi
    llnl=/run/cluster/llnl
    cp -r "$RIGGING_PEERS/llnl" "$llnl"
    echo "ranks   LLNL's server   our agent    ratio   agent and our library    ratio"
    for ranks in 16 64 256; do
        race their_server our_agent our_library
        row '%5d %15.1f %11.1f %7.1fx %23.1f %7.1fx' "$ranks" "${MEDIANS[0]}/1e3" "${MEDIANS[1]}/1e3" \
            "${MEDIANS[0]}/${MEDIANS[1]}" "${MEDIANS[2]}/1e3" "${MEDIANS[0]}/${MEDIANS[2]}"
    done
}

bench_memory() {
    local ranks=512 peak
    launch --mpi=pmgr pmgr-play "${EXCHANGE[@]:0:3}" 0:say sleep=1500 close | {
        read -r _
        peak=$(pgrep -x rigging-agent | xargs -I {} grep VmHWM /proc/{}/status | sort -k2n | tail -n 1)
        heading "The largest agent's peak resident memory, in the exchange at 512 ranks: ${peak##*[[:space:]][[:space:]]}"
    }
}

with_plugin() {
    cp /run/rigging/share/slurm-rigging/plugstack.conf /etc/slurm/
    elapsed_us launch true
}

without_plugin() {
    : >/etc/slurm/plugstack.conf
    elapsed_us launch true
}

bench_idle() {
    local ranks=16 RUNS=$((RUNS * 30 + 1))
    race without_plugin with_plugin
    heading "A step of 16 ranks that asks for nothing: ms, median of $RUNS."
    row 'no plugin %.1f, with it %.1f: %+.2f%%' "${MEDIANS[0]}/1e3" "${MEDIANS[1]}/1e3" \
        "100*(${MEDIANS[1]}/${MEDIANS[0]}-1)"
}

allocate
bench_exchange
bench_unmodified
bench_memory
bench_idle
