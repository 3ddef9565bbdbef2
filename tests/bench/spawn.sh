#!/bin/bash
# Spawn, beside a bare srun of the same size, Slurm's pmi2 spawn and Open MPI's mpirun.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=tests/bench/measure.bash
source tests/bench/measure.bash
cd /run/cluster/home/user

export OMPI_MCA_mpi_yield_when_idle=1
PARENT=(srun -N1 -n1 --overlap)

# Microseconds until the last rank has begun.
bare() {
    local start=${EPOCHREALTIME/./}
    echo $(($(user srun --overlap -N1 -n"$ranks" pmi2-play clock | sort -n | tail -n 1) - start))
}

# span MPI-TYPE VERB: from the parent's clock, just before the call, to the last child's.
# After a spawn under Slurm's pmi2 the parent's srun does not return, so every parent is ended.
span() {
    local deadline=$((SECONDS + 20))
    : >clocks
    "${USER_SHELL[@]}" "${PARENT[@]}" --mpi="$1" pmi2-play init clock "$2=$ranks" sleep=20000 >>clocks 2>/dev/null &
    until (($(wc -l <clocks) > ranks)); do
        ((SECONDS < deadline)) || return
        sleep 0.2
    done
    sleep 0.2
    kill -KILL $!
    wait $! 2>/dev/null || true
    squeue --noheader --steps --format=%i | xargs -r scancel --signal=KILL 2>/dev/null || true
    sort -n clocks | awk 'NR == 1 { start = $1 } { last = $1 } END { print last - start }'
}

whole_mpi() {
    user "$@" mpi-spawn "$ranks" mpi-spawn 2>/dev/null | awk '/called at/ { print $7 }'
}

ours_begin() { span auto spawn-to-start; }
slurms_begin() { span pmi2 spawn-to-start; }
ours_pmi2() { span auto spawn-to-meet; }
slurms_pmi2() { span pmi2 spawn-to-meet; }
ours_mpi() { whole_mpi "${PARENT[@]}" --mpi=auto; }
mpirun_mpi() { whole_mpi env -u SLURM_JOB_ID mpirun.openmpi --oversubscribe --bind-to none -n 1; }

allocate
export SLURM_OVERLAP=1
heading "Spawning on one node: ms, median of $RUNS." \
    "       until the children begin       |  until they have met, PMI-2 |  MPI_Comm_spawn" \
    "ranks   bare srun  Slurm's pmi2   ours |  Slurm's pmi2   ours  ratio |  mpirun   ours  ratio"
for ranks in 1 4 16; do
    race bare slurms_begin ours_begin slurms_pmi2 ours_pmi2
    figures=("${MEDIANS[@]/%//1e3}" "${MEDIANS[3]}/${MEDIANS[4]}")
    race mpirun_mpi ours_mpi
    row '%5d %11.0f %13.0f %6.0f | %13.0f %6.0f %5.1fx | %7.0f %6.0f %5.1fx' "$ranks" "${figures[@]}" \
        "${MEDIANS[@]/%//1e3}" "${MEDIANS[0]}/${MEDIANS[1]}"
done
