#!/usr/bin/env bats
# Options, the site's say, who may use srig, and what does not depend on the version of cgroups.
load helpers
load contain
load pmgr

SHOW_LIMITS=(sh -c 'srig limit $SLURM_JOB_ID.$SLURM_STEP_ID:0')

@test "a bad value is refused at submission, with the right form" {
    echo '#!/bin/sh' >script
    for command in srun salloc sbatch; do
        run user "$command" --contain=mem=lots script
        expect '!0' "--contain: 'mem=lots' is not valid; mem= takes a size"
    done
    SLURM_RIGGING_CONTAIN=porcs=4 run user srun true
    expect '!0' "SLURM_RIGGING_CONTAIN: 'porcs=4' is not a limit"
    run user srun --contain-events=/nonexistent/events true
    expect '!0' "cannot write to '/nonexistent/events'"
}

@test "sbatch, salloc and the variable give defaults to steps, and the script is not limited" {
    printf '%s\n' '#!/bin/sh' '#SBATCH --contain=procs=9,mem=1G --contain-events=ev-%j.%s' \
        'tree-play brood=20' "srun sh -c '${SHOW_LIMITS[2]}'" \
        "srun --contain=procs=8 sh -c '${SHOW_LIMITS[2]}'" 'srun --contain=off tree-play brood=20' >job
    user sbatch --wait --output=out job
    run cat out
    expect 0 '\.0 .* mem=1G,procs=9$' '\.1 .* mem=1G,procs=8$'
    [[ $(echo ev-*) =~ ^ev-[0-9]+\.0\ ev-[0-9]+\.1$ ]]
    run user salloc --contain=procs=9 srun "${SHOW_LIMITS[@]}"
    expect 0 ' procs=9$'
    SLURM_RIGGING_CONTAIN='Procs = 9' run user srun --contain=mem=1g "${SHOW_LIMITS[@]}"
    expect 0 ' mem=1G,procs=9$'
}

@test "a site's defaults can be changed, and its ceilings cannot" {
    site_arguments contain-default=procs=30,wall-time=1h contain-max=procs=40,mem=1G
    run user srun "${SHOW_LIMITS[@]}"
    expect 0 ' mem=1G,procs=30,wall-time=1h$'
    run user sbatch --contain=mem=2G --wrap=true
    expect '!0' "mem=2G is above this site's ceiling; ask for mem=1G or less"
    run user srun --contain=off true
    expect '!0' 'this site contains every step'
    start_contained procs=40,wall-time=unlimited 1 say=up await=go
    run srig limit "$JOB" procs=41
    expect 1 "rank 0 on n1: procs=41 is above this site's ceiling"
    touch go
    finish
    expect 0
}

@test "a node holds to its ceiling whatever srun was told" {
    sed '/^required/s|$| contain-max=procs=5|' /etc/slurm/plugstack.conf >strict.conf
    cover_on_node n2 "$PWD/strict.conf" /etc/slurm/plugstack.conf
    run contain procs=50 -N2 -n2 tree-play 0:sleep=60000 say=ran
    expect_cause 1 "rank 1 on n2: cannot be contained: procs=50 is above this site's ceiling"
    run user srun -w n2 tree-play say=ran
    expect '!0' 'rigging: rank 0 on n2 cannot start'
    expect_none '^ran'
}

@test "a node whose warden is missing fails the step" {
    cover_on_node n2 /dev/null /run/rigging/libexec/slurm-rigging/rigging-warden
    run contain procs=5 -N2 -n2 tree-play 0:sleep=60000 say=ran
    expect '!0' 'rigging: rank 1 on n2 cannot start: cannot start .*rigging-warden'
    expect_none '^ran'
}

@test "only the owner and root may use srig" {
    start_contained '' 1 say=up await=go
    for command in ps events kill; do
        run as other srig "$command" "$JOB"
        expect 1 'belongs to another user'
    done
    run command srig suspend "$JOB"
    expect 0
    run on_node n3 "$(type -P srig)" ps "$JOB"
    expect 0 ' suspended '
    srig resume "$JOB"
    touch go
    finish
    expect 0
}

@test "srig says what is wrong with a target" {
    start salloc -N1 sh -c 'srun -n1 tree-play say=up await=go &
        sleep 0.3; srun --overlap -n1 --contain tree-play say=up await=go; wait'
    eventually has_printed '^up' 2
    JOB=$(squeue --noheader --format=%i)
    run srig ps "$JOB"
    expect 0 "step $JOB.0 was not started with --contain" "^$JOB.1 "
    run srig ps "$JOB.0"
    expect 1 'not started with --contain'
    run srig ps "$JOB.7"
    expect 1 "step $JOB.7 is not running"
    run srig ps "$JOB.1:5"
    expect 1 'it has no rank 5'
    run srig ps 999999
    expect 1 'cannot find job 999999'
    run srig ps "$JOB:3-1"
    expect 2 'is not JOB\[.STEP\]\[:RANKS\]'
    run srig kill --signal=gently "$JOB"
    expect 2 'is not a signal'
    touch go
    finish
    srig wait "$JOB"
}

@test "srig reaches a step of a batch job's array, through the site's ports" {
    site_arguments ports=61000-61010
    JOB=$(user sbatch --parsable --array=4-5 --output=started.out --open-mode=append \
        --wrap='srun --contain tree-play say=up sleep=60000')
    eventually has_printed '^up' 2
    srig kill -e 0 "${JOB}_4"
    ranks_hold ps "${JOB}_5" 'map(.state) == ["running"]'
    srig kill "${JOB}_5"
}

@test "a heterogeneous step is contained as one" {
    start srun --contain=procs=9 -w n1 tree-play say=up await=go : -w n2 -n2 tree-play say=up 2:await=go 2:exit=5 sleep=60000
    eventually has_printed '^up' 3
    ranks_hold limit "$(squeue --noheader --format=%i | head -n 1 | cut -d + -f 1)" \
        'map([.rank, .node, .limits.procs]) == [[0, "n1", "9"], [1, "n2", "9"], [2, "n2", "9"]]'
    touch go
    finish
    expect_cause 5 'rank 2 on n2: exited with status 5'
}

@test "with pmgr, a limit is named and not the lost connection" {
    run pmgr --contain=mem=1G -N4 -n8 "${PLAY_ALL[@]}"
    expect_world 8
    run pmgr --contain=wall-time=1s -N1 -n1 pmgr-play open sleep=60000
    expect_cause 137 'rank 0 on n1: killed at wall-time=1s'
    run pmgr --contain -N4 -n8 pmgr-play open 5:abort=7 barrier
    expect_cause 7 'rank 5 on n. aborted'
}

@test "on-fail=task lets the others finish, and lists the failed" {
    run contain on-fail=task -N2 -n4 tree-play 1:exit=2 sleep=400 3:exit=1 say=done
    expect_cause 2 'rank 1 on n1: exited with status 2'
    expect 2 '^done 0' '^done 2' '2 ranks failed in all: 1,3'
}

@test "events that the warden was too slow for are counted, and the accounts stay exact" {
    start_contained '' 1 say=up await=go waves=250 say=churned await=end
    kill -STOP "$(pids_on n1 -x rigging-warden)"
    touch go
    PATIENCE_S=90 eventually has_printed '^churned'
    kill -CONT "$(pids_on n1 -x rigging-warden)"
    ranks_hold stat "$JOB" '.[0].procs_total == 25001'
    touch end
    finish
    expect 0 'rigging: [0-9]+ events were dropped'
    events_hold '(of("start") + of("exit") | length) + (of("dropped") | map(.count) | add) == 50002'
}

@test "a full disk under the events file is reported" {
    run user srun --contain-events=/dev/full -n1 true
    expect 0 'cannot write to the file: No space left'
}

@test "a process that cannot be killed is named" {
    [[ -d /sys/fs/cgroup/freezer ]] || skip 'needs the version 1 freezer, in which nothing dies'
    start_contained '' 1 daemon sleep=60000 end say=up await=go
    local ice=/sys/fs/cgroup/freezer/ice
    on_node n1 sh -c "mkdir $ice; pgrep -x daemon >$ice/cgroup.procs; echo FROZEN >$ice/freezer.state"
    UNDO+=("on_node n1 sh -c 'echo THAWED >$ice/freezer.state; sleep 0.3; rmdir $ice'")
    touch go
    finish
    expect 0 'rank 0 on n1: 1 unkillable after 10 s \(child daemon'
}

kill_stepd_of_rank_1() {
    UNDO+=("on_node n2 sh -c 'rm /run/slurmd/n2_$JOB.0'" "sleep 1; find /sys/fs/cgroup -depth -type d -path '*/job_*' -delete")
    kill -KILL "$(pids_on n2 -x slurmstepd)"
    finish
    expect 1 'rigging: the slurmstepd of rank 1 on n2 ended before its tasks'
    all_gone() { ! pgrep -x 'daemon|tree-play|rigging-warden' && [[ -z $(find /sys/fs/cgroup -name 'rigging.*') ]]; }
    eventually all_gone
}

@test "a killed slurmstepd leaves no process of the rank" {
    start_contained '' 2 daemon sleep=60000 end say=up sleep=60000
    kill_stepd_of_rank_1
}

@test "a slurmstepd that is killed after its rank's exit, and before it tells srun, is named" {
    start_contained '' 2 say=up await=go
    kill -STOP "$(pids_on n2 -x slurmstepd)"
    touch go
    eventually events_hold 'of("empty") | length == 2'
    sleep 0.3
    kill_stepd_of_rank_1
}
