#!/usr/bin/env bats
# bats file_tags=cgroups
load helpers
load contain

@test "every start and exit is an event, in a file of the user's" {
    run contain '' -N2 -n2 sh -c 'tree-play churn=300 child signal=11 end; exit 0'
    expect 0
    [[ $(stat -c %U events) == user ]]
    events_hold 'all(.time and .node and .rank != null and .pid > 0 and .command)
        and (of("start") | length == 606) and (of("exit") | length == 604) and (of("empty") | length == 2)
        and (of("abnormal-exit") | map([.node, .command, .signal]) | sort
             == [["n1", "tree-play", 11], ["n2", "tree-play", 11]])'
}

@test "accounts count processes that are long gone" {
    start_contained '' 1 churn=200 churn=10,30 child spike=48 write=1000,500 end brood=2 say=up await=go
    ranks_hold stat "$JOB" '.[0] | .procs_total == 214 and .procs_active == 3 and .procs_peak == 3
        and .cpu_user_s + .cpu_system_s > 0.3 and .write_ops == 501 and .write_bytes == 500005
        and .peak_anon_bytes > 46e6 and .peak_anon_bytes < 56e6 and .anon_bytes < 4e6'
    run srig stat "$JOB"
    expect 0 '^STEP +RANK +NODE +STATE +ACTIVE' "^$JOB.0 +0 +n1 +running +3 .* 214 +3\$"
    touch go
    finish
}

@test "file cache is told from anonymous memory" {
    mkdir -m 777 disk
    truncate -s 80M disk.img
    mkfs.ext4 -q -E root_perms=777 disk.img 2>/dev/null || mkfs.ext4 -q disk.img
    on_node n1 mount -o loop "$PWD/disk.img" "$PWD/disk" || skip 'no loop device, for a file system with a cache'
    UNDO+=("on_node n1 umount $PWD/disk")
    on_node n1 chmod 777 "$PWD/disk"
    run contain '' --contain-report --chdir=disk -n1 tree-play hold=10 write=65536,640
    expect 0 ' exited .* 1[0-2]\.[0-9]M +4[0-3]\.[0-9]M '
}

@test "a peak counts in full, even if it is sampled while it is being freed" {
    for pause in 0 5 10; do
        run contain '' --contain-report -N2 -n8 tree-play hold=30 sleep=$pause
        expect_count 8 '^ +[0-9]+ +n. +exited .*s +3[01]\.[0-9]M '
    done
}

@test "the report marks the outlier" {
    run contain '' --contain-report -N2 -n4 tree-play 2:hold=100
    expect 0 '^ +RANK +NODE +STATE' '^ +2 .* \* .*PEAK-ANON\+' '^median '
    expect_count 1 'PEAK-ANON\+'
}

@test "a late watcher gets the failures, and then follows" {
    start_contained on-fail=task 2 child signal=6 end say=up 1:exit=3 await=go churn=5
    eventually grep -q '"failed"' events
    srig events "$JOB" >watched &
    srig events "$JOB:1" | holds 'all(.rank == 1) and map(.event) == ["abnormal-exit", "failed", "empty"]' --slurp
    eventually grep -q '"failed"' watched
    touch go
    wait $!
    holds 'map(select(.event == "start")) | length == 5' --slurp <watched
    finish
    expect_cause 3 'rank 1 on n2: exited with status 3'
}

@test "a command's name stays text" {
    start_contained '' 1 name=$'a"\\\n\e[2J\xff' say=up await=go signal=11
    run srig ps "$JOB"
    expect_none $'\e'
    ranks_hold ps "$JOB" '.[0].processes | length == 1'
    touch go
    finish
    expect_cause 139 'rank 0 on n1: was killed by signal 11 .*task a"\\\\n\\x1b\[2J\\xff'
    events_hold 'of("abnormal-exit") | length == 1'
}
