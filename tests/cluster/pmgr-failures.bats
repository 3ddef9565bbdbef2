#!/usr/bin/env bats
# A rank's failure ends the step with one line. Ranks sleep for longer than a test may take.
load helpers
load pmgr

CYCLIC=(-N4 --ntasks-per-node=2 --distribution=cyclic)

@test "an abort in mid-collective" {
    run pmgr "${CYCLIC[@]}" pmgr-play open barrier 5:abort=7 barrier say
    expect_verdict 7 'rank 5 on n2 aborted with code 7: out of luck$'
}

@test "an abort before open, and after close" {
    run pmgr "${CYCLIC[@]}" pmgr-play 6:abort=8 open barrier say
    expect_verdict 8 'rank 6 on n3 aborted with code 8'
    run pmgr "${CYCLIC[@]}" pmgr-play open barrier close 0:abort=0 sleep=99000 say
    expect_verdict 1 'rank 0 on n1 aborted with code 0'
}

@test "an abort fails the step even if every task exits with 0" {
    run pmgr -N2 -n2 pmgr-play open barrier close 1:abort=-5,0
    expect_verdict 5 'rank 1 on n2 aborted with code -5'
}

@test "an abort's text stays one line of text" {
    ABORT_TEXT=$'a\nb\e[2J%s%n' run pmgr -n2 pmgr-play 1:abort=2 sleep=99000
    expect_verdict 2 'rank 1 on n1 aborted with code 2: a\\nb\\x1b\[2J%s%n$'
}

@test "a rank that crashes, between collectives or inside one" {
    run pmgr "${CYCLIC[@]}" pmgr-play open barrier 3:signal=11 barrier say
    expect_verdict 139 'rank 3 on n4 was killed by signal 11'
    run pmgr "${CYCLIC[@]}" pmgr-play open 3:alarm=1 0:sleep=99000 allgather=8 say
    expect_verdict 142 'rank 3 on n4 was killed by signal 14 .* in allgather \(size 8\)'
}

@test "a rank that leaves while it is needed" {
    run pmgr "${CYCLIC[@]}" pmgr-play open barrier 2:exit=0 alltoall=4 say
    expect_verdict 1 'rank 2 on n3 exited with status 0.* needs it for alltoall'
    run pmgr "${CYCLIC[@]}" pmgr-play 2:exit=0 open barrier say
    expect_verdict 1 'rank 2 on n3 exited with status 0.* needs it for barrier'
    run pmgr "${CYCLIC[@]}" pmgr-play open 7:close 7:sleep=99000 barrier say
    expect_verdict 1 'rank 7 on n4 called pmgr_close, but rank . on n. needs it for barrier'
}

@test "a program that cannot be run on one rank" {
    printf '%s\n' '1 /no/such/program' '* pmgr-play open barrier say' >programs
    run pmgr -N2 -n2 --multi-prog programs
    expect_verdict '!0' 'rank 1 on n2 exited with status 2'
}

@test "mismatched operations, sizes and roots" {
    run pmgr -N2 -n2 pmgr-play open 1:barrier 0:allgather=4 say
    expect_verdict 1 'mismatched collectives: '
    expect 1 'rank 1 on n2 called barrier' 'rank 0 on n1 called allgather \(size 4\)'
    run pmgr -N1 -n2 pmgr-play open 1:alltoall=5 0:alltoall=4 say
    expect_verdict 1 'mismatched collectives: .*alltoall \(size 5\)'
    run pmgr "${CYCLIC[@]}" pmgr-play open 6:bcast=4,1 ^6:bcast=4,0 say
    expect_verdict 1 'mismatched collectives: .*rank 6 on n3 called bcast \(root 1'
}

@test "a failure in one part of a heterogeneous job ends all of it" {
    run pmgr -N1 -n2 pmgr-play open barrier sleep=99000 : -N2 -n2 pmgr-play open barrier 3:abort=4 sleep=99000
    expect_verdict 4 'rank 3 on n. aborted with code 4'
}

@test "ranks that never arrive are named after the timeout" {
    run pmgr "${CYCLIC[@]}" --mpi-timeout=1s pmgr-play 1:sleep=99000 5:sleep=99000 6:sleep=99000 \
        open barrier say
    expect_verdict 1 'timed out: .* waited 1 s in barrier for ranks 1,5 on n2; rank 6 on n3\. '
}

@test "the timeout comes from the option, #SBATCH, the variable or the site" {
    local late=(-N2 -n2 pmgr-play open 1:sleep=99000 barrier)
    SLURM_RIGGING_MPI_TIMEOUT=' 0:01 ' run pmgr "${late[@]}"
    expect_verdict 1 'timed out: '
    SLURM_RIGGING_MPI_TIMEOUT=1h run user salloc -N2 --mpi-timeout=1S srun --mpi=pmgr "${late[@]}"
    expect_verdict 1 'timed out: '
    printf '%s\n' '#!/bin/sh' '#SBATCH -N2 -o job.out --mpi-timeout=1s' "srun --mpi=pmgr ${late[*]}" >job.sh
    user sbatch job.sh
    eventually grep -qs 'rigging: timed out' job.out
    site_arguments mpi-timeout=1s
    run pmgr "${late[@]}"
    expect_verdict 1 'timed out: '
    run pmgr --mpi-timeout=unlimited -N2 -n2 pmgr-play open 1:sleep=1500 barrier close say
    expect_world 2
}

@test "a bad timeout is refused at submission" {
    run pmgr --mpi-timeout=soon true
    expect '!0' "mpi-timeout: 'soon' is not a time; write 90s"
    SLURM_RIGGING_MPI_TIMEOUT=-1 run user sbatch --wrap=true
    expect '!0' "SLURM_RIGGING_MPI_TIMEOUT: '-1' is not a time"
}

@test "time under scontrol suspend does not count" {
    start srun --mpi=pmgr -N2 -n2 --mpi-timeout=4s sh -c \
        'test "$SLURM_PROCID" = 0 || until test -e go; do sleep 0.1; done
         exec pmgr-play open 0:say barrier close'
    eventually has_printed ok
    job=$(squeue --noheader --format=%i)
    scontrol suspend "$job"
    sleep 6
    touch go
    scontrol resume "$job"
    finish
    expect 0
}

@test "a collective past the limit is refused" {
    run pmgr -N2 -n4 pmgr-play open overreach=300000000 say
    expect_verdict 1 'rank . on n. .*past the limit of 1024 MiB'
}

@test "malformed requests are refused by name" {
    local hello='0 send 0 08000000 00000000'
    while IFS='|' read -r bytes verdict; do
        transcript 2 '0 connect 0' "$bytes" '0 blocked'
        run pmgr -N1 -n2 replay-wire own.txt joined </dev/null
        expect_verdict 1 "$verdict"
    done <<EOF
$hello 63000000|rank 0 on n1 sent the unknown pmgr operation 99
$hello 07000000 ffffffff|rank 0 on n1 passed the size -1
$hello 04000000 02000000 01000000|rank 0 on n1 passed the root 2
$hello 08000000 ffffff7f|rank 0 on n1 called alltoall .* past the limit of 1024 MiB
0 send 0 08000000 05000000 03000000|a process on n1 claimed to be rank 5
0 send 0 03000000 00000000 ffffffff|a process on n1 sent neither .* version 3
EOF
}

@test "half a request, and then an exit" {
    transcript 2 '0 connect 0' '0 send 0 08000000 00000000 07000000 10000000 aabb'
    run pmgr -N1 -n2 replay-wire own.txt joined </dev/null
    expect_verdict 1 'rank 0 on n1 exited with status 0 with a request half sent'
}
