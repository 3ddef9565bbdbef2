#!/usr/bin/env bats
# ./dev cluster itself, and what needs a cluster that is set up differently.
load ../cluster/expect

DEV=$BATS_TEST_DIRNAME/../../dev

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    chmod 777 .
    BEFORE=$(footprint)
}

teardown() {
    diff <(echo "$BEFORE") <(footprint)
}

footprint() {
    find /sys/fs/cgroup -name 'rigging-cluster.*' -prune
    pgrep -x 'slurmd|munged' || true
    cut -d ' ' -f 5 /proc/self/mountinfo
}

@test "only the command writes to stdout; it reads stdin and its status is passed on" {
    run --separate-stderr "$DEV" cluster -N2 -- sh -c 'cat; sinfo -ho "%N %c %m"; pwd; exit 42' <<<hello
    [[ $status == 42 && $output == $'hello\nn[1-2] 128 16384\n'"$PWD" ]]
}

@test "the command is an ordinary user's, and nodes share only the caller's directory" {
    run "$DEV" cluster -N2 -- sh -c 'test "$(id -u)" != 0 &&
        srun -w n1 touch /tmp/private /dev/shm/private shared && srun -w n2 ls /tmp /dev/shm .'
    expect 0 '^shared$'
    expect_none private
}

@test "an interrupted cluster leaves nothing behind" {
    for signal in INT TERM; do
        rm -f started
        env --default-signal setsid "$DEV" cluster -- srun -N4 sh -c 'touch started; sleep 99' 3>&- &
        eventually test -e started
        kill -"$signal" -- -$!
        run ! wait $!
        wait || true
        teardown
    done
}

@test "IPv6 only, on nodes whose Slurm names are not their host names" {
    run "$DEV" cluster --ipv6 --hosts box -- sh -c 'srun -w n2 hostname
        srun --mpi=pmgr -N4 -n8 pmgr-play open allgather=9 alltoall=3 close say
        srun --mpi=pmgr -N4 -n4 pmgr-play open 2:abort=3 barrier'
    expect 3 '^box2$' 'rigging: rank 2 on n3 aborted'
    expect_count 8 ' of 8: ok$'
}

@test "MpiDefault=auto, also from a batch script" {
    run "$DEV" cluster -N1 --conf MpiDefault=auto -- sh -c 'srun -n2 true && srun -n2 mpich-play init say finalize &&
        sbatch --quiet --wait -n2 --output=out --wrap="srun openmpi-play init say finalize" && cat out'
    expect 0
    expect_count 4 ' of 2: ok$'
}

@test "no descendant outlives its step under any proctrack plugin" {
    for plugin in linuxproc pgid; do
        run "$DEV" cluster -N2 --conf "ProctrackType=proctrack/$plugin" --conf TaskPlugin=task/none -- sh -c '
            srun -N2 --mpi=pmgr pmgr-play open barrier close say
            srun -N2 --contain=mem=64M tree-play daemon sleep=60000 end
            srun -N2 --contain tree-play daemon sleep=60000 end say=up sleep=60000 >up &
            until test "$(grep -c up up)" = 2; do sleep 0.1; done
            scancel --me
            wait
            sleep 0.5
            rm up
            ! pgrep -l "daemon|tree-play"'
        expect 0 'rank 1 on n2: killed 1 stray'
        expect_count 2 ' of 2: ok$'
    done
}

@test "on cgroup v2 without task cgroups, Slurm's signals still reach a contained rank" {
    run "$DEV" cluster -N1 --vm v2 --conf TaskPlugin=task/none -- sh -c '
        srun --contain tree-play say=up sleep=60000 >up &
        until test -s up; do sleep 0.1; done
        scancel --signal=USR1 1.0
        wait $!
        echo "status $?"
        srun --contain=mem=32M tree-play hold=100'
    expect 137 '^status 138' 'rank 0 on n1: killed at mem=32M'
}

@test "on cgroup v1 alone, a rank cannot hide memory in swap" {
    run "$DEV" cluster -N1 --vm v1 -- srun --contain=mem=32M tree-play child hold=100 end
    expect 137 'rank 0 on n1: killed at mem=32M'
}

@test "--fabric brings a simulated fabric up" {
    cat >fabric.topo <<'EOF'
Switch 4 "S-0000000000000100"
[1] "H-0000000000000010"[1]
[2] "H-0000000000000020"[1]

Ca 1 "H-0000000000000010"
[1] "S-0000000000000100"[1]

Ca 1 "H-0000000000000020"
[1] "S-0000000000000100"[2]
EOF
    run "$DEV" cluster -N1 --fabric fabric.topo -- ibsim-run iblinkinfo
    expect 0
    expect_count 4 Active
}

@test "the demo" {
    run "$DEV" demo
    expect 0 '^64 of 64 ranks' '^All as expected'
}

@test "configure names a missing dependency" {
    PKG_CONFIG_LIBDIR=/nonexistent run "$BATS_TEST_DIRNAME/../../configure"
    expect '!0' 'libevent_core .* is missing: install libevent-dev'
}
