#!/usr/bin/env bats
# bats file_tags=cgroups
load helpers
load contain

@test "mem: a detached child fails its own rank, and the neighbour lives" {
    run contain mem=64M,on-fail=task -N1 -n2 tree-play 0:hold=40 1:daemon 1:hold=200 1:end \
        1:sleep=60000 0:sleep=1500 say=done
    expect_cause 137 'rank 1 on n1: killed at mem=64M \(child daemon, pid [0-9]+\)'
    expect 137 '^done 0$'
    events_hold 'of("mem") | length == 1 and .[0].rank == 1 and .[0].limit == "64M"'
}

@test "mem=share is an equal part of the step's memory" {
    run contain mem=share --mem=400M -N1 -n2 tree-play 0:hold=120 0:sleep=60000 1:hold=300
    expect_cause 137 'rank 1 on n1: killed at mem=200M \(task tree-play'
}

@test "Slurm's own memory limit still holds, and is told from ours" {
    # Now and then the kernel kills the agent too, before the rank has freed its memory.
    for _ in 1 2 3; do
        run contain mem=1G --mem=100M -n1 tree-play hold=600
        [[ $output == *'lost the agent'*'ran out of memory'* ]] || break
    done
    expect_cause '!0' 'rank 0 on n1: killed as the step or the node ran out of memory'
}

@test "procs allows just so many, counting no threads" {
    run contain procs=5 -n1 tree-play burn=1,20 churn=20 brood=4 say=done
    expect 0 '^done 0'
    run contain procs=5 -N2 -n2 tree-play 1:daemon 1:brood=3000 1:end sleep=60000
    expect_cause 137 'rank 1 on n2: killed at procs=5 \(child daemon'
    events_hold '(of("procs") | length == 1) and (of("start") | length < 12)'
}

@test "cpu-time counts children that have exited" {
    run contain cpu-time=0.6s -n1 tree-play churn=500,20 say=done
    expect_cause 137 'rank 0 on n1: killed at cpu-time=600ms'
    events_hold '(of("cpu-time") | length == 1) and (of("start") | length < 40)'
}

@test "wall-time" {
    run contain wall-time=0.5s -n1 tree-play sleep=60000
    expect_cause 137 'rank 0 on n1: killed at wall-time=500ms'
}

@test "proc-mem kills the one process, and fails the rank although its task exits 0" {
    run contain proc-mem=32M,on-fail=task -n1 tree-play hold=8 child hold=10 end say=fine \
        child name=glutton spike=100 say=survived end say=done
    expect_cause 137 'rank 0 on n1: killed at proc-mem=32M \(child glutton'
    expect 137 '^fine' '^done'
    expect_none survived
    events_hold 'of("proc-mem") | length == 1'
}

@test "proc-cpu-time likewise" {
    run contain proc-cpu-time=0.5s,on-fail=task -n1 tree-play churn=4,200 say=fine \
        child burn=9000,2 say=survived end say=done
    expect_cause 137 'rank 0 on n1: killed at proc-cpu-time=500ms \(child'
    expect 137 '^fine' '^done'
    expect_none survived
}

@test "warnings report once, and kill nothing" {
    run contain warn-mem=16M,warn-procs=2,warn-cpu-time=0.1s,warn-wall-time=0.2s -n1 \
        tree-play spike=40 churn=1 child churn=3 end burn=300 say=done
    expect 0 '^done'
    expect_count 4 'rank 0 on n1: warning: reached warn-'
    events_hold 'map(select(.action == "warn").event) | sort == ["cpu-time", "mem", "procs", "wall-time"]'
}

@test "srig limit raises, lifts and lowers limits while the step runs" {
    start_contained mem=32M,procs=2,on-fail=task 2 say=up await=go hold=64 brood=3 say=grown 1:sleep=60000
    run srig limit "$JOB" mem=200M procs=unlimited
    expect_count 2 ' running +mem=200M$'
    touch go
    eventually has_printed '^grown' 2
    srig limit "$JOB:1" mem=16M
    finish
    expect_cause 137 'rank 1 on n2: killed at mem=16M'
}

@test "a rank can neither raise its limits nor leave its cgroups" {
    run contain mem=64M,procs=20 -n1 sh -c 'srig limit $SLURM_JOB_ID procs=21
        find /sys/fs/cgroup -path "*/rigging.*" -writable -o -path "*/user/task_*" -writable | sed "s/^/writable /"
        srig limit $SLURM_JOB_ID procs=19'
    expect 0 'a contained rank cannot raise procs=' 'mem=64M,procs=19$'
    expect_none '^writable'
    start_contained mem=64M 1 say=up sleep=60000
    # An admin's move stands in for any way out that a site's permissions leave open.
    on_node n1 sh -c 'cd /sys/fs/cgroup; cd memory || cd ".$(cut -d : -f 3 /proc/$(pgrep -ox slurmd)/cgroup)"
        pgrep -x tree-play >cgroup.procs'
    finish
    expect_cause 137 'rank 0 on n1: killed for leaving its cgroup'
}

@test "root does not empty a cgroup that the user has put in place of ours" {
    [[ -d /sys/fs/cgroup/memory ]] || skip 'needs the memory controller on cgroup v1'
    start srun --contain=mem=64M -N1 -n2 sh -c 'if test $SLURM_PROCID = 0; then grep :memory: /proc/self/cgroup
        else until test -e go; do sleep 0.05; done; fi'
    eventually has_printed :memory:
    local cgroup guest
    cgroup=/sys/fs/cgroup/memory/n1$(cut -d : -f 3 started.out)
    eventually test ! -e "$cgroup"
    install -d -o user "$cgroup"
    on_node n1 sleep 61 &>/dev/null &
    eventually pids_on n1 -fx 'sleep 61'
    guest=$(pids_on n1 -fx 'sleep 61')
    UNDO+=("kill $guest; wait $! || true" "find /sys/fs/cgroup/memory -depth -type d -path '*/job_*' -delete")
    echo "$guest" >"$cgroup/cgroup.procs"
    touch go
    finish
    eventually eval '! pgrep -f ^rigging-warden'
    [[ $(<"$cgroup/cgroup.procs") == "$guest" ]]
}

@test "Slurm's binding is kept" {
    run user srun -n2 -N1 --cpu-bind=map_cpu:0,1 --label grep Cpus_allowed_list /proc/self/status
    expect 0
    local plain
    plain=$(sort <<<"$output")
    run contain mem=1G -n2 -N1 --cpu-bind=map_cpu:0,1 --label grep Cpus_allowed_list /proc/self/status
    [[ $(sort <<<"$output") == "$plain" ]]
}
