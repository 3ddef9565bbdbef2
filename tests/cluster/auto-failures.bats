#!/usr/bin/env bats
load helpers
load auto

@test "a rank that exits before init fails the step, by name" {
    for program in pmi2-play pmix-play; do
        for nodes in 1 3; do
            run auto -N$nodes -n3 $program 2:exit=0 init fence say finalize
            expect_verdict 1 "rank 2 on n$nodes exited with status 0, but rank . on n. needs it"
        done
    done
}

@test "a rank that fails, crashes or aborts after init" {
    for program in pmi2-play pmix-play; do
        run auto -N2 -n2 $program init 1:exit=3 fence say
        expect_verdict 3 'rank 1 on n2 exited with status 3 before MPI_Finalize'
        run auto -N2 -n2 $program init 1:signal=11 sleep=60000
        expect_verdict 139 'rank 1 on n2 was killed by signal 11'
        run auto -N2 -n2 $program init 1:abort=7 fence say
        expect_verdict 7 'rank 1 on n2 aborted with code 7: out of luck'
    done
}

@test "exiting 0 without finalize fails the step only if the others go on" {
    for program in pmi2-play pmix-play; do
        run auto -N2 -n4 $program init fence say
        expect_world 4
        expect_none rigging:
        run auto -N1 -n2 $program init fence 1:exit=0 sleep=60000
        expect_verdict 1 'rank 1 on n1 exited without calling MPI_Finalize'
    done
}

@test "a wait for a node attribute that nobody is left to put" {
    run auto -N1 -n2 pmi2-play init 0:attributes finalize
    expect_verdict 1 "rank 0 on n1 waits for the node attribute 'leader'"
}

@test "a fence of some ranks fails once a member has exited" {
    run auto -N4 -n4 pmix-play init fence 0:pairs finalize
    expect '!0' 'rank 0: .*PMIx_Fence'
    run auto -N4 -n4 pmix-play init fence 1:sleep=1500 pairs say finalize
    expect_world 4
}

@test "a timeout lists the missing ranks" {
    for program in pmi2-play pmix-play; do
        run auto --mpi-timeout=1s -N2 --ntasks-per-node=3 $program 1:sleep=60000 5:sleep=60000 init fence say
        expect_verdict 1 'timed out: .* for rank 1 on n1; rank 5 on n2\.'
    done
}

@test "the site's timeout spares a rank that is late for MPI_Finalize, and the user's does not" {
    site_arguments mpi-timeout=1s
    run auto -N2 -n2 pmi2-play init fence 1:sleep=2300 fence finalize say
    expect_world 2
    run auto --mpi-timeout=1s -N2 -n2 pmix-play init fence 1:sleep=60000 fence say
    expect_verdict 1 'timed out: .* in PMIx_Fence for rank 1 on n2'
}

@test "ranks of different MPIs are told so" {
    printf '%s\n' '0 pmi2-play init fence say' '1 pmix-play init fence say' >programs
    run auto -N2 -n2 --multi-prog programs
    expect_verdict 1 'mismatched collectives: .*(PMI fence.*PMIx_Init|PMIx_Init.*PMI fence).*one MPI'
}

@test "bytes that are not PMI are refused by name" {
    for bytes in 'hello\033[2J\n' '999999' 'cmd=barrier_in\n' '5     cmd=;'; do
        run auto -n1 bash -c 'printf "$0" >&$PMI_FD; sleep 60' "$bytes"
        expect_verdict 1 "rank 0 on n1 (wrote '.*' to PMI_FD|sent .* before init)"
        expect_none $'\e'
    done
}

# bats test_tags=sample
@test "a killed PMIx server or agent leaves no file" {
    for victims in rigging-pmix 'rigging-(pmix|agent)'; do
        start srun --mpi=auto -N2 -n2 pmix-play init fence say sleep=60000
        eventually has_printed ok 2
        [[ -n $(on_node n1 ls /dev/shm) ]]
        # The server may go with its agent before its own turn comes.
        pids_on n1 -x "$victims" | sort -n | xargs kill -KILL || true
        finish
        expect 1 'rigging: (the PMIx server of rank 0 on n1 was killed|lost the agent of rank 0 on n1)'
        eventually cluster_is_clean
    done
}

@test "a contained rank's limit is named before its MPI's failure" {
    run auto --contain=wall-time=1s -N1 -n1 pmix-play init sleep=60000
    expect_verdict 137 'rank 0 on n1: killed at wall-time=1s'
}
