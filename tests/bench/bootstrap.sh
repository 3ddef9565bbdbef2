#!/bin/bash
# Beside Slurm's pmi2 and pmix, and beside LLNL's server if $RIGGING_PEERS/llnl has its library.
# $PARTS and $RANKS narrow it down.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=tests/bench/measure.bash
source tests/bench/measure.bash

EXCHANGE=(open allgather=64 barrier close)
MPI_LIKE=(open allgatherstr allgather=8 alltoall=4 allgather=2 allgather=4 barrier close)

launch() {
    user srun -N4 --ntasks-per-node=$((ranks / 4)) "$@"
}

SLURMS_PMI2=$(echo /usr/lib/*/libpmi2.so.0)
PMI_EXCHANGE=(init exchange fence finalize)

bare() { elapsed_us launch --mpi=none pmgr-play; }
pmgr() { elapsed_us launch --mpi=pmgr pmgr-play "${EXCHANGE[@]}"; }
pmi2() { elapsed_us launch --mpi=pmi2 pmi2-play "${PMI_EXCHANGE[@]}"; }
our_pmi2() { elapsed_us launch --mpi=auto pmi2-play "${PMI_EXCHANGE[@]}"; }
wire_pmi2() { elapsed_us launch --mpi=auto --export="ALL,LD_PRELOAD=$SLURMS_PMI2" pmi2-play "${PMI_EXCHANGE[@]}"; }
pmix() { elapsed_us launch --mpi=pmix pmix-play "${PMI_EXCHANGE[@]}"; }
our_pmix() { elapsed_us launch --mpi=auto pmix-play "${PMI_EXCHANGE[@]}"; }

# exchange_row TITLE THEIRS OURS: the last two are places in MEDIANS, whose first is the bare launch.
exchange_row() {
    local none=${MEDIANS[0]} theirs=${MEDIANS[$2]} ours=${MEDIANS[$3]}
    row '%5d  %-24s %6.0f %8.0f %7.0f %6.1fx %16.0f %7.0f %8s' "$ranks" "\"$1\"" "$none/1e3" "$theirs/1e3" \
        "$ours/1e3" "$theirs/$ours" "($theirs-$none)/1e3" "($ours-$none)/1e3" \
        "($ours>$none ? sprintf(\"%.1fx\", ($theirs-$none)/($ours-$none)) : \"in noise\")"
}

bench_exchange() {
    heading "The exchange: whole srun in ms, median of $RUNS. Wire-up is that less the bare launch." \
        "ranks  client                     bare  Slurm's    ours   ratio  wire-up: Slurm's    ours    ratio"
    for ranks in ${RANKS:-16 64 256 512}; do
        race bare pmi2 pmgr our_pmi2 wire_pmi2 pmix our_pmix
        exchange_row 'pmgr, beside pmi2' 1 2
        exchange_row 'PMI-2, our library' 1 3
        exchange_row "PMI-2, Slurm's library" 1 4
        exchange_row PMIx 5 6
    done
}

hello_theirs() { elapsed_us launch --mpi="$type" "$mpi-play" init say finalize; }
hello_ours() { elapsed_us launch --mpi=auto "$mpi-play" init say finalize; }

bench_hello() {
    local mpi type
    heading "MPI's hello world: whole srun in ms, median of $RUNS." "ranks  MPI       Slurm's    ours   ratio"
    for ranks in 16 64; do
        for mpi in mpich openmpi; do
            if [[ $mpi == mpich ]]; then type=pmi2; else type=pmix; fi
            race hello_theirs hello_ours
            row '%5d  %-8s %8.0f %7.0f %6.2fx' "$ranks" "\"$mpi\"" "${MEDIANS[0]}/1e3" "${MEDIANS[1]}/1e3" \
                "${MEDIANS[0]}/${MEDIANS[1]}"
        done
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
for part in ${PARTS:-exchange hello unmodified memory idle}; do "bench_$part"; done
