# shellcheck shell=bash disable=SC2034

# Steps for pmgr-play. ROOTED needs three ranks, and a client that takes any root.
BASIC=(barrier 'bcast=100,0' 'gather=7,0' 'scatter=9,0' allgather=64 alltoall=5 allgatherstr)
ROOTED=('bcast=33,2' 'gather=1,1' 'scatter=13,2')
PLAY_ALL=(pmgr-play open "${BASIC[@]}" allreduce aggregate close say)

pmgr() {
    user srun --mpi=pmgr "$@"
}

expect_world() {
    expect 0
    expect_count "$1" "^(application -?[0-9]+, )?rank [0-9]+ of $1: ok\$"
}

# The step failed with one line of ours, and no rank got past the failure.
expect_verdict() {
    expect "$1" "rigging: $2"
    expect_count 1 'rigging: '
    expect_none ': ok$|WRONG'
}

# transcript RANKS LINE...: a rank that has no line of its own just waits.
transcript() {
    printf '%s\n' "ranks $1" "${@:2}" >own.txt
}
