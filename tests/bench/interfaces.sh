#!/bin/bash
# What the other benchmarks leave out, at sizes that they do not use, each beside the nearest thing
# that one could do without us. $PARTS and $RANKS narrow it down.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=tests/bench/measure.bash
source tests/bench/measure.bash
export HOME=/run/cluster/home/user OMPI_MCA_mpi_yield_when_idle=1
cd "$HOME"
RUNS=$((RUNS < 5 ? RUNS : 5))

theirs() { elapsed_us eval "$peer"; }
ours() { elapsed_us eval "$own"; }

# versus TITLE PEER OURS: two lines of shell.
versus() {
    peer=$2 own=$3
    race theirs ours
    row '%5d  %-44s %9.1f %9.1f %7.2f' "$ranks" "\"$1\"" "${MEDIANS[0]}/1e3" "${MEDIANS[1]}/1e3" \
        "${MEDIANS[0]}/${MEDIANS[1]}"
}

# launch RANKS NODES ARGUMENT...
launch() {
    user srun --quiet --overlap --distribution=cyclic -n"$1" -w "$2" "${@:3}"
}

# joined ARGUMENT...: a third of the ranks are a client of their own.
joined() {
    launch $((ranks / 3)) n3 --impi=name=w,client=1,clients=2 "$@" &
    launch $((ranks - ranks / 3)) 'n[1-2]' --impi=name=w,client=0,clients=2 "$@"
    wait $!
}

whole() {
    launch "$ranks" 'n[1-3]' "$@"
}

bench_steps() {
    versus 'PMI-1, beside a bare step' 'whole true' 'whole --mpi=auto pmi1-tour'
    versus 'PMI-2 exchange, beside pmi2' 'whole --mpi=pmi2 pmi2-play init exchange finalize' \
        'whole --mpi=auto pmi2-play init exchange finalize'
    versus 'PMIx fence, beside pmix' 'whole --mpi=pmix pmix-play init put fence finalize' \
        'whole --mpi=auto pmix-play init put fence finalize'
    versus '--contain-report, beside a bare step' 'whole true' 'whole --contain-report true 2>&1'
    versus '--fabric=require,report, beside a bare step' 'whole true' 'whole --fabric=require,report true 2>&1'
    versus '--impi and a barrier, beside a bare step' 'whole true' 'joined impi-play barrier finalize'
    # A spawn fills one node before the next.
    versus 'srig spawn, beside srun --mpi=auto' "launch $ranks 'n[1-$((ranks / 128 + 1))]' --mpi=auto true" \
        "user srig spawn -n $ranks true"
}

on_each_node() {
    launch 3 'n[1-3]' "$@"
}

bench_srig() {
    whole --contain sh -c 'echo up; exec sleep 999' >ups 2>/dev/null &
    until (($(wc -l <ups) == ranks)); do sleep 0.1; done
    versus 'srig ps, beside ps on each node' 'on_each_node ps f -u user' "user srig ps $SLURM_JOB_ID"
    versus 'srig stat --json, beside the same' 'on_each_node ps u -u user' "user srig stat --json $SLURM_JOB_ID"
    versus 'srig limit, beside prlimit on each node' \
        'on_each_node sh -c "pgrep -x -u user sleep | xargs -rn1 prlimit --cpu=99 --pid"' \
        "user srig limit $SLURM_JOB_ID cpu-time=99s"
    versus 'srig kill --signal, beside scancel' "user scancel --signal=CONT $SLURM_JOB_ID" \
        "user srig kill --signal=CONT $SLURM_JOB_ID"
    user srig kill -e 0 "$SLURM_JOB_ID"
    wait $!
}

bench_collectives() {
    local bytes name run
    heading "MPI's collectives over --impi, beside Open MPI in one step: microseconds, median of $RUNS." \
        'ranks   bytes  collective   one step    joined   ratio'
    for ranks in 3 9; do
        for bytes in 12 300000; do
            for ((run = 0; run < RUNS; run++)); do
                whole --mpi=auto --distribution=block mpi-collect "$bytes" | sed 's/^/whole-/'
                joined --mpi=auto mpi-collect "$bytes" | sed 's/^/joined-/'
            done >collected
            for name in barrier bcast gather allreduce allgather alltoall; do
                # shellcheck disable=SC2046
                set -- "$(median $(sed -n "s/^whole-$name //p" collected))" "$(median $(sed -n "s/^joined-$name //p" collected))"
                row '%5d %7d  %-10s %10.0f %9.0f %7.2f' "$ranks" "$bytes" "\"$name\"" "$1" "$2" "$1/$2"
            done
        done
    done
}

allocate
for part in ${PARTS:-steps srig collectives}; do
    if [[ $part == collectives ]]; then
        bench_collectives
        continue
    fi
    heading "The whole command in ms, median of $RUNS." \
        'ranks                                                    peer      ours   ratio'
    for ranks in ${RANKS:-3 333}; do "bench_$part"; done
done
