#!/usr/bin/env bats
# Our own processes and the site's set-up: when they fail, and when strangers call.
load helpers
load pmgr

# Every rank but the first is waiting in a barrier, until the file "go" is made.
start_waiting_step() {
    start srun --mpi=pmgr -N4 -n4 sh -c 'echo "up $MPIRUN_RANK $MPIRUN_HOST $MPIRUN_PORT $RIGGING_PMGR_SOCKET"
        test "$SLURM_PROCID" != 0 || until test -e go; do sleep 0.05; done
        exec pmgr-play open barrier close say'
    eventually has_printed '^up' 4
}

@test "a killed agent, wherever it is in the tree" {
    site_arguments fanout=2
    for node in n1 n2 n3 n4; do
        start_waiting_step
        kill -KILL "$(pids_on "$node" -x rigging-agent)"
        finish
        expect_verdict '!0' "lost the agent of rank . on $node "
        eventually cluster_is_clean
    done
}

@test "an unmodified client stays blocked when its agent is killed" {
    transcript 2 '1 connect 0' '1 send 0 08000000 01000000 03000000' '1 blocked'
    start srun --mpi=pmgr -N2 -n2 sh -c 'replay-wire own.txt joined; sleep 99'
    connected() { on_node n2 ss -Htnp | grep -q '127\..*rigging-agent'; }
    eventually connected
    kill -KILL "$(pids_on n2 -x rigging-agent)"
    finish
    expect_verdict '!0' 'lost the agent of rank 1 on n2 '
}

@test "a killed root agent" {
    start_waiting_step
    kill -KILL "$(pgrep -f '^rigging-agent .* root')"
    finish
    expect_verdict '!0' 'the root agent beside srun was killed'
}

@test "a killed srun, and scancel, leave nothing" {
    start_waiting_step
    kill -KILL "$(pgrep --oldest -x srun)"
    finish
    eventually cluster_is_clean
    start_waiting_step
    scancel --user=user
    finish
    expect '!0'
    expect_none ': ok$'
}

@test "a stopped agent" {
    site_arguments node-timeout=2s
    start_waiting_step
    kill -STOP "$(pids_on n3 -x rigging-agent)"
    finish
    expect_verdict '!0' 'lost the agent of rank 2 on n3 \(silent for 2 s\)'
}

@test "a node that is cut off" {
    site_arguments node-timeout=2s
    start_waiting_step
    UNDO+=('ip link set n3 up')
    ip link set n3 down
    finish
    expect '!0' 'rigging: lost the agent of rank 2 on n3 \(silent for 2 s\)'
    export PATIENCE_S=60
}

@test "a node that cannot join fails the step, also in a heterogeneous job" {
    sed '/^required/s|$| munge-socket=/run/none|' /etc/slurm/plugstack.conf >bad.conf
    cover_on_node n3 "$PWD/bad.conf" /etc/slurm/plugstack.conf
    run pmgr -N4 -n4 pmgr-play open barrier say
    expect '!0' 'rigging: rank 2 on n3 cannot start: cannot reach srun .*MUNGE'
    run pmgr -w n1 pmgr-play open barrier say : -w n3 pmgr-play open barrier say
    expect '!0' 'rigging: rank 1 on n3 cannot start'
    run pmgr -w n1 true : -w n3 true
    expect '!0' 'rigging: rank 1 on n3 cannot start'
}

@test "a node whose agent is missing" {
    cover_on_node n2 /dev/null /run/rigging/libexec/slurm-rigging/rigging-agent
    run pmgr -N3 -n3 pmgr-play open barrier say
    expect '!0' 'rigging: rank 1 on n2 cannot start: cannot start .*rigging-agent'
}

@test "--mpi=pmgr without rigging.so, on a node or everywhere" {
    touch empty.conf
    cover_on_node n2 "$PWD/empty.conf" /etc/slurm/plugstack.conf
    run pmgr -N3 -n3 pmgr-play open barrier say
    expect '!0' 'needs rigging.so, which is not loaded on n2'
    : >/etc/slurm/plugstack.conf
    run pmgr -N1 pmgr-play say
    expect '!0' "needs rigging.so, which is not loaded on login.* 'required /run/rigging/lib/slurm/rigging.so'"
}

@test "a bad site argument fails only the steps that ask for us" {
    site_arguments fanout=1
    run pmgr -N1 true
    expect '!0' "plugstack.conf has 'fanout=1'; .* a number from 2 to 256"
    run user sbatch --wait --wrap='srun true'
    expect 0
}

@test "site arguments as people type them" {
    site_arguments $'\tFanOut=2   MPI-Timeout=1S\r'
    run pmgr -N4 -n4 pmgr-play open 1:sleep=99000 barrier
    expect_verdict 1 'timed out: '
}

@test "another user can neither claim a rank nor abort the step" {
    start_waiting_step
    read -r _ _ host port socket < <(grep '^up 0' started.out)
    local intrude=(on_node n1 setpriv --reuid=other --regid=other --clear-groups
        env MPIRUN_RANK=0 MPIRUN_NPROCS=4 MPIRUN_ID=1 "MPIRUN_HOST=$host" "MPIRUN_PORT=$port")
    run "${intrude[@]}" pmgr-play open barrier say
    expect '!0'
    run "${intrude[@]}" pmgr-play abort=3
    run "${intrude[@]}" "RIGGING_PMGR_SOCKET=$socket" pmgr-play open barrier say
    expect 1 'belongs to another user'
    touch go
    finish
    expect_world 4
}

@test "a caller with no credential is refused by the tree" {
    site_arguments ports=61000-61000
    # The root listens until every node has joined, and n2's agent is held back.
    printf '%s\n' '#!/bin/sh' "until test -e $PWD/join; do sleep 0.05; done" "exec $PWD/rigging-agent" >slow
    chmod +x slow
    cp /run/rigging/libexec/slurm-rigging/rigging-agent .
    cover_on_node n2 "$PWD/slow" /run/rigging/libexec/slurm-rigging/rigging-agent
    start srun --mpi=pmgr -N2 -n2 "${PLAY_ALL[@]}"
    listening() { [[ -n $(ss -Hltn 'sport = 61000') ]]; }
    eventually listening
    call() {
        as "$1" bash -c 'exec 4<>/dev/tcp/login/61000; printf "$1" >&4; tr -d "\0-\37" <&4' - "$2"
    }
    run call other '\0\0\0\2\0\0\0\0'
    expect 0 'not a credential'
    run call other '\0\0\0\0\177\0\0\0'
    expect 0 'too long'
    for who in 'other:user 60002 does not own the step' 'user:for another step'; do
        credential=$(as "${who%:*}" munge --no-input)
        run call "${who%:*}" "\\0\\0\\0\\0\\0\\0\\0\\$(printf %o $((${#credential} + 1)))$credential\\0"
        expect 0 "${who#*:}"
    done
    touch join
    finish
    expect_world 2
}

@test "an agent outlives its ranks while other nodes need it" {
    site_arguments fanout=2
    for root in 0 1 2 3; do
        run pmgr -N4 -n4 pmgr-play open "$root:sleep=600" "gather=8,$root" close say
        expect_world 4
    done
}
