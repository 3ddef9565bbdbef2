#!/usr/bin/env bats
# shellcheck disable=SC2034,SC2046
load faults

# kill_at_each FINDER REASON PHASE...: a phase at which there is no such process is passed over.
kill_at_each() {
    local phase pid killed=0
    for phase in $(phases "${@:3}"); do
        echo "at $phase"
        reach "$phase"
        pid=$(eval "$1" | head -n 1)
        [[ -z $pid ]] || { kill -KILL "$pid" && ((++killed)); }
        release "$phase" "$([[ -n $pid ]] && echo 3 || echo "$PATIENCE_S")"
        ends_well "$2"
    done
    ((killed > 0))
}

@test "kill the root agent" {
    kill_at_each 'pgrep -P "$(pgrep -of "^srun .*victim")" -x rigging-agent' \
        'rigging: the root agent beside srun was killed' spawning
}

@test "kill a node's agent" {
    kill_at_each 'pids_on n2 -x rigging-agent' 'rigging: .* on n2' meeting
}

@test "kill a warden" {
    kill_at_each 'pids_on n2 -f "^rigging-warden .* node"' 'rigging: .* on n2.*warden|warden .* on n2' wiring
}

@test "kill a PMIx server" {
    kill_at_each 'pids_on n2 -x rigging-pmix' 'rigging: .* on n2' running
}

@test "kill a relay" {
    kill_at_each 'pids_on n2 -x rigging-relay' 'rigging: .*relay.* n2' loading
}

@test "kill the srun of a spawned step" {
    ONLY_PHASES=spawning kill_at_each 'pgrep -f "^srun .*rigging-child"' 'rigging: .*spawned' spawning
}

@test "kill srun" {
    kill_at_each 'pgrep -of "^srun .*victim"' '' joining
}

# Slurm leaves a killed slurmstepd's own socket and cgroups behind.
clear_after_stepd() {
    eventually none_runs -f '^(rigging-|slurmstepd: )'
    [[ -z $(find /sys/fs/cgroup -name 'rigging.*') ]]
    on_node n2 sh -c 'rm -f /run/slurmd/n2_*'
    find /sys/fs/cgroup -depth -type d -path '*/job_*' -delete
}

@test "kill slurmstepd" {
    CLEAR=clear_after_stepd kill_at_each 'pids_on n2 -u root -f "^slurmstepd: \[[0-9]*\.0\]"' 'rigging: .*n2' running
}

@test "kill slurmd, and start it again: the step goes on" {
    for phase in $(phases ending); do
        echo "at $phase"
        reach "$phase"
        kill -KILL "$(pids_on n2 -x slurmd)"
        release "$phase" "$PATIENCE_S"
        eventually has_said ': ok$\|merged' 3
        on_node n2 sh -c 'echo >/run/restart-slurmd'
        ends_well 'no reason will do'
    done
}

@test "kill slurmctld, and start it again: the step goes on" {
    local saved
    for phase in $(phases running); do
        echo "at $phase"
        reach "$phase"
        # What it has not yet saved, it forgets; Slurm then kills such jobs itself.
        saved=$(mktemp -p .)
        eventually test "$STATE/slurmctld/job_state" -nt "$saved" || true
        pkill -KILL -x slurmctld
        eventually none_runs -x slurmctld
        setsid slurmctld -D &>>"$STATE/log/slurmctld.log" 3>&- &
        disown
        release "$phase" "$PATIENCE_S"
        ends_well 'no reason will do'
    done
}

@test "a program of ours that dies as it starts" {
    for program in agent warden pmix relay topology fabric; do
        echo "rigging-$program"
        wrap n2 "rigging-$program" 'kill -KILL $$'
        start_step init sum sum say finalize
        MEETING_S=3 start_partner
        ends_well 'rigging: .*n2'
    done
}

@test "cut a node off" {
    impatient_nodes
    UNDO+=('ip link set n2 up')
    for phase in $(phases); do
        echo "at $phase"
        reach "$phase"
        ip link set n2 down
        release "$phase"
        eventually has_said 'rigging: ' 1
        ip link set n2 up
        PATIENCE_S=$((PATIENCE_S + 60)) ends_well 'rigging: .*(n2|at 10.77.0.3)'
    done
    [[ -n ${phase:-} ]] || skip 'needs --full; tests/cluster cuts off a running step'
}
