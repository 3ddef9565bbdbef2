#!/usr/bin/env bats
# bats file_tags=cgroups
load helpers
load contain

ticks_stand_still() {
    local before
    before=$(stat -c %s ticks)
    sleep 0.3
    [[ $(stat -c %s ticks) == "$before" ]]
}

ticks_go_on() {
    ! ticks_stand_still
}

@test "ps draws each tree, detached processes included" {
    start_contained '' 2 daemon sleep=60000 end child brood=1 say=up await=go end
    run srig ps "$JOB.0:1"
    expect 0 "^$JOB.0 +1 +n2 +running .* daemon\$" '-tree-play$|─tree-play$'
    expect_count 4 ' n2 '
    expect_none ' n1 '
    touch go
    finish
    expect 0 'rigging: rank 1 on n2: killed 2 strays that outlived the task .*child daemon'
    events_hold 'of("stray") | length == 4'
}

@test "suspend stops a forking tree at once, and kill works on it" {
    start_contained '' 2 1:storm say=up await=go
    for _ in 1 2 3; do
        ranks_hold suspend "$JOB:1" 'map(.state) == ["suspended"]'
        ticks_stand_still
        srig resume "$JOB"
        eventually ticks_go_on
    done
    srig suspend "$JOB:1"
    srig kill --exit-code=42 "$JOB:1"
    finish
    expect_cause 42 'rank 1 on n2: killed by srig kill'
}

@test "kill with code 0 fails nothing, and wait waits for the whole tree" {
    start_contained '' 4 1:daemon 1:await=go 1:end say=up 1:exit=0 sleep=60000
    ranks_hold ps "$JOB:0" 'length == 1'
    srig kill -e 0 "$JOB:0"
    run srig wait --timeout=0.3s "$JOB:1"
    expect 124 'timed out'
    ranks_hold ps "$JOB:1" '.[0].state == "lingering"'
    touch go
    run srig wait "$JOB:0-1"
    expect 0 ' 0 +n1 +killed +0$' ' 1 +n2 +exited +0$'
    srig kill --signal=usr1 "$JOB:2"
    finish
    expect_cause 138 'rank 2 on n1: was killed by signal 10'
}

@test "a signal reaches the whole tree" {
    # The step goes on, as the SIGKILL at its end could overtake the signal.
    start_contained on-fail=task 4 2:brood=2 say=up await=go
    srig kill --signal=usr1 "$JOB:2"
    run srig wait --timeout=10s "$JOB:2"
    touch go
    finish
    expect_cause 138 'rank 2 on n1: was killed by signal 10'
    events_hold 'of("abnormal-exit") | map(.signal) == [10, 10, 10]'
}

@test "scontrol suspend and ours do not undo each other, and wall-time waits for both" {
    start_contained wall-time=1h 1 storm say=up await=go
    srig suspend "$JOB"
    scontrol suspend "$JOB"
    scontrol resume "$JOB"
    sleep 2.5
    ticks_stand_still
    ranks_hold stat "$JOB" '.[0].state == "suspended"'
    local wall
    wall=$(srig stat --json "$JOB" | jq '.ranks[0].wall_s')
    scontrol suspend "$JOB"
    sleep 2.5
    srig resume "$JOB"
    ticks_stand_still
    ranks_hold stat "$JOB" ".[0].wall_s < $wall + 1"
    scontrol resume "$JOB"
    eventually ticks_go_on
    touch go
    finish
    expect 0
}

@test "scancel ends a suspended rank without delay, and blames none" {
    start_contained '' 2 daemon sleep=60000 end say=up sleep=60000
    srig suspend "$JOB"
    scancel "$JOB"
    finish
    expect '!0'
    expect_none 'error: rigging'
}

@test "scancel's signal reaches a contained rank" {
    start_contained '' 2 say=up sleep=60000
    scancel --signal=USR1 "$JOB.0"
    finish
    expect 138
}

@test "the first failure ends the step, and is the one named" {
    run contain '' -N2 --ntasks-per-node=3 tree-play 3:sleep=200 3:exit=9 sleep=60000
    expect_cause 9 'rank 3 on n2: exited with status 9'
}

@test "a program that cannot be run is not blamed on its own output" {
    run contain '' -n1 ./absent
    expect_cause 2 "rank 0 on n1: exited with status 2 before it began. Slurm's own message"
}

@test "a killed warden fails the step, and leaves nothing" {
    start_contained '' 2 daemon sleep=60000 end say=up sleep=60000
    srig suspend "$JOB"
    kill -KILL "$(pids_on n2 -f '^rigging-warden .* node')"
    finish
    expect_cause 1 'the warden of rank 1 on n2 died'
}

@test "a killed agent or srun leaves nothing" {
    start_contained '' 2 daemon sleep=60000 end say=up sleep=60000
    kill -KILL "$(pids_on n2 -x rigging-agent)"
    finish
    expect_cause 1 'lost the agent of rank 1 on n2'
    eventually cluster_is_clean
    start_contained '' 2 daemon sleep=60000 end say=up sleep=60000
    srig suspend "$JOB"
    kill -KILL "$(pgrep --oldest -x srun)"
    finish
}
