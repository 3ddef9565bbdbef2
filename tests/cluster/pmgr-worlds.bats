#!/usr/bin/env bats
# Working jobs, in every shape that srun can give them.
load helpers
load pmgr

@test "srun lists the MPI type and the option" {
    run user srun --mpi=list
    expect 0 '\bpmgr$'
    run user srun --help
    expect 0 '--mpi-timeout=TIME'
}

@test "every collective is right on 64 ranks, through shared memory" {
    MPIRUN_CLIENT_DEBUG=7 run pmgr -N4 -n64 pmgr-play open "${BASIC[@]}" "${ROOTED[@]}" \
        allreduce aggregate close say
    expect_world 64
    expect_count 64 'opened through shared memory'
}

@test "blocks that overflow a mailbox, and 64 MiB in one collective" {
    run pmgr -N4 -n8 pmgr-play open allgather=4073 allgather=4072 bcast=3000000,5 \
        gather=70001,7 scatter=500000,6 alltoall=1048576 allgather=3 close say
    expect_world 8
}

@test "ranks run far ahead of a slow root" {
    local gathers=()
    for size in {1..300}; do gathers+=("gather=$((size * 7)),2"); done
    run pmgr -N4 -n8 pmgr-play open 2:sleep=700 "${gathers[@]}" close say
    expect_world 8
}

@test "one rank, with and without a launcher" {
    run pmgr -n1 "${PLAY_ALL[@]}"
    expect_world 1
    run user "${PLAY_ALL[@]}"
    expect_world 1
}

@test "uneven, cyclic, plane and arbitrary distributions" {
    for distribution in block cyclic plane=2; do
        run pmgr -N3 -n11 --distribution="$distribution" "${PLAY_ALL[@]}"
        expect_world 11
    done
    printf '%s\n' n3 n1 n3 n4 n1 n3 n2 >hosts
    SLURM_HOSTFILE=hosts run pmgr -n7 --distribution=arbitrary "${PLAY_ALL[@]}"
    expect_world 7
}

@test "a tree of several levels" {
    site_arguments fanout=2
    run pmgr -N4 -n13 -m cyclic pmgr-play open "${BASIC[@]}" "${ROOTED[@]}" aggregate close say
    expect_world 13
}

@test "--multi-prog is one world" {
    printf '%s\n' "0,3 ${PLAY_ALL[*]}" "* env ${PLAY_ALL[*]}" >programs
    run pmgr -N3 -n6 --multi-prog programs
    expect_world 6
}

@test "a heterogeneous job is one world" {
    run pmgr -N1 -n2 "${PLAY_ALL[@]}" : -N2 -n5 "${PLAY_ALL[@]}" : -N1 -n1 "${PLAY_ALL[@]}"
    expect_world 8
}

@test "a heterogeneous step inside one allocation is one world" {
    run user salloc -N4 --ntasks-per-node=4 srun --mpi=pmgr -N1 -n2 "${PLAY_ALL[@]}" : -N2 -n5 "${PLAY_ALL[@]}"
    expect_world 7
}

@test "steps and jobs side by side keep apart" {
    run user salloc -N4 -n32 bash -c "for ranks in 4 5 6 7; do
        srun --mpi=pmgr --overlap -N4 -n\$ranks pmgr-play open sleep=300 ${BASIC[*]} close say &
        done; wait"
    for ranks in 4 5 6 7; do expect_world "$ranks"; done
}

@test "a rank runs two programs in turn" {
    run pmgr -N2 -n4 sh -c "${PLAY_ALL[*]} >/dev/null && ${PLAY_ALL[*]}"
    expect_world 4
}

@test "a program that never speaks pmgr runs as it would without us" {
    run pmgr -N4 -n4 --mpi-timeout=1s sh -c 'test "$SLURM_PROCID" != 2 || exit 3; sleep 1.5; echo done'
    expect 3
    expect_count 3 '^done$'
    expect_none rigging
}

@test "a step that asks for nothing gets no agent and no variable" {
    run user srun -N1 sh -c 'env; ps -e' : -N1 env
    expect 0
    expect_none 'rigging-agent|MPIRUN_|^(SLURM_)?RIGGING_[A-Z]*TICKET'
}

@test "MpiDefault=pmgr, under sbatch, with --export=NONE" {
    cp /etc/slurm/*.conf .
    echo MpiDefault=pmgr >>slurm.conf
    printf '%s\n' '#!/bin/sh' '#SBATCH -N2 -n5 -o job.out' "export SLURM_CONF=$PWD/slurm.conf" \
        "srun --export=NONE $(command -v pmgr-play) ${PLAY_ALL[*]:1}" >job.sh
    user sbatch job.sh
    eventually test -s job.out
    eventually cluster_is_clean
    run cat job.out
    expect_world 5
}

@test "the agent runs as the user, inside the site's range of ports" {
    site_arguments ports=61000-61009
    start srun --mpi=pmgr -N2 -n2 pmgr-play open barrier say sleep=1000 close
    eventually has_printed ok 2
    run ps -o user= -p "$(pids_on n1 -x rigging-agent)"
    expect 0 '^user$'
    run ss -Htn 'sport >= 61000 and sport <= 61009'
    expect 0 ESTAB
    finish
    expect_world 2
}

@test "a program builds with pkg-config and runs with no further setting" {
    cat >hello.c <<'EOF'
#include <pmgr_collective_client.h>
#include <stdio.h>
int main(void) {
    int ranks, rank, id;
    pmgr_init(NULL, NULL, &ranks, &rank, &id);
    if (pmgr_open() || pmgr_barrier() || pmgr_close()) return 1;
    printf("rank %d of %d: ok\n", rank, ranks);
}
EOF
    read -ra flags < <(pkg-config --cflags --libs pmgr_collective)
    cc -Wall -Werror -o hello hello.c "${flags[@]}"
    run pmgr -N2 -n3 ./hello
    expect_world 3
}

@test "the library and its pmgr_processops work without Slurm" {
    run user pmgr-launch 5 pmgr-play open "${BASIC[@]}" "${ROOTED[@]}" allreduce aggregate close say
    expect_world 5
}
