# shellcheck shell=bash disable=SC2034
load pmgr

SLURMS_PMI2=$(echo /usr/lib/*/libpmi2.so.0)

queue_is_empty() {
    [[ -z $(squeue --noheader) ]]
}

# Slurm passes over a node whose last job is still being cleared away.
auto() {
    eventually queue_is_empty
    user srun --mpi=auto "$@"
}

# talk LINE...: a rank's script that sends each line to PMI_FD, and prints each reply.
talk() {
    printf '%s\n' '#!/bin/bash' 'ask() { printf "%s\n" "$1" >&$PMI_FD; read -r reply <&$PMI_FD; echo "$reply"; }' "$@" >./talk
    chmod +x talk
}

# build_with_conda MPI PROGRAM: as ./MPI.
build_with_conda() {
    local programs=$BATS_TEST_DIRNAME/../programs prefix=${RIGGING_PEERS:-/nonexistent}/conda/$1
    [[ -d $prefix ]] || skip "needs --full, and \$RIGGING_PEERS/conda/$1"
    "$CC" -D_GNU_SOURCE -I"$programs/../.." -I"$prefix/include" -o "$1" "$programs"/{"$2",play}.c \
        -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lmpi
}
