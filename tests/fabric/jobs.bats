#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
# The prolog and --fabric, with sysfs trees for the nodes' adapters.

load fabric

job_says() {
    scontrol show job "$1" | grep AdminComment= | tee /dev/stderr | grep -Eq -- "AdminComment=$2"
}

# Run a job on the nodes, and leave its number in $job.
run_job() {
    job=$(user srun -w "$1" printenv SLURM_JOB_ID | head -n 1)
    eventually no_check_runs
}

@test "a node with no fabric is just that" {
    run user srun -N2 --fabric=require,report hostname
    expect 0 '^n1$' '^n2$' 'none is known'
    eventually no_check_runs
    [[ -z $(field n1 Comment) && ! -e $(run_of n1)/rigging-fabric ]]
}

@test "with no sweeper, the prolog describes the node and the job" {
    give_adapters n1 n2
    echo '1: DOWN' >"$(port_of n2)/state"
    scontrol update nodename=n1 comment=mine
    run_job 'n[1-3]'
    [[ $(field n1 Comment) == "mine [fabric@node: ok; mlx5_0/1: active at 4x HDR, NUMA node 1, PCIe x8 of x16; GUIDs $(guid n1)]" ]]
    job_says "$job" '\[fabric: down; 1 of 3 nodes ok, 1 down, 1 with no finding; n2 is down: mlx5_0/1: no signal'
    [[ -z $(sinfo --noheader --list-reasons) ]]
    echo '4: ACTIVE' >"$(port_of n2)/state"
    run_job 'n[1-2]'
    job_says "$job" '\[fabric: ok; 2 of 2 nodes ok\]'
}

calls() {
    sdiag | sed -En "s/^\s*($1) .*count:([0-9]+).*/\2/p" | awk '{ n += $1 } END { print n + 0 }'
}

@test "once they have reported, only one node calls for a job, and its admin's comment stays" {
    give_adapters n{1..4}
    run_job 'n[1-4]'
    job=$(user salloc --no-shell -N4 2>&1 | grep -Eo '[0-9]+$' | head -n 1)
    scontrol update "job=$job" admincomment='billed to physics'
    sdiag --reset
    user srun "--jobid=$job" true
    eventually no_check_runs
    [[ $(calls REQUEST_UPDATE_NODE) == 0 && $(calls REQUEST_UPDATE_JOB) == 1 ]]
    # Its own record, then the four nodes' twice.
    [[ $(calls REQUEST_NODE_INFO_SINGLE) == 9 ]]
    job_says "$job" 'billed to physics \[fabric: ok; 4 of 4 nodes ok\]'
    scancel "$job"
}

@test "an adapter with no name is known by the GUID that its node reports" {
    give_adapters n3
    run_job n3
    sweep
    [[ $(good_nodes) == 'n1 n2 n3' ]]
    field_has n3 Comment "\[fabric@node: ok; .*\] \[fabric: ok; n3 $(guid n3)/1 - leaf1/3"
    scontrol update nodename=n3 comment=''
    sweep
    [[ $(good_nodes) == 'n1 n2 n3' ]]
}

@test "--fabric=require refuses what the sweeper found, and names the cable" {
    sweep
    run user srun -N4 --fabric=require touch ran
    expect '!0' 'rigging: --fabric=require: .*n4 is degraded: n4 mlx5_0/1 - leaf2/1: 1x HDR.*cable Acme copper SN C.*Ask your admin'
    SLURM_RIGGING_FABRIC=' Require' run user srun -w n1 : -w n4 touch ran
    expect '!0' 'n4 is degraded'
    run user sbatch --wait -N4 --fabric=require --output=out --wrap 'touch ran'
    expect '!0'
    grep -q 'the batch script cannot start on n1: --fabric=require: .*n4 is degraded' out
    run user salloc --quiet -N4 --fabric=require sh -c \
        'srun -N1 -w n1 echo good; srun --fabric=off -N1 -w n4 echo off; srun touch ran'
    expect '!0' '^good$' '^off$' 'n4 is degraded'
    [[ ! -e ran && -z $(sinfo --noheader --list-reasons) ]]
    run_job 'n[3-4]'
    run_job n4
    job_says "$job" '\[fabric: degraded; 0 of 1 nodes ok, 1 degraded; n4 is degraded: '
}

@test "--fabric=require starts no rank anywhere if one node finds a bad port" {
    give_adapters n{1..4}
    site_arguments fanout=2
    run user srun -N4 -n8 --fabric=require --mpi=auto pmi2-play init say finalize
    expect 0
    expect_count 8 ': ok'
    configure 'rate = 4xHDR'
    echo '100 Gb/sec (2X HDR)' >"$(port_of n3)/rate"
    run user srun -N4 -n8 --fabric=require touch ran
    expect 1 ' on n3 cannot start: --fabric=require: a link is degraded: mlx5_0/1: 2x HDR is narrower than the configured'
    [[ ! -e ran ]]
    run user srun -N4 --fabric=sometimes true
    expect '!0' "'sometimes' is not valid; write require, report"
}

@test "--fabric=report ends with the counters that rose during the job" {
    give_adapters n1 n2
    echo 700 >"$(port_of n2)/counters/symbol_error"
    chmod 666 "$(port_of n2)"/counters/* "$(port_of n1)"/counters/*
    local counters=/run/host/sys/class/infiniband/mlx5_0/ports/1/counters
    run user srun -N2 --fabric=report true
    expect 0 'fabric: as last checked'
    expect_none 'errors rose'
    run user salloc --quiet -N2 sh -c "srun -N1 -w n2 sh -c 'echo 703 >$counters/symbol_error'
        srun --fabric=report true"
    expect 0 '^rigging: fabric: errors rose on n2 mlx5_0/1: symbol_error \+3$'
    expect_count 1 'errors rose'
    user sbatch --wait -w n1 --fabric=report --output=out --wrap "echo 9 >$counters/port_xmit_discards"
    grep -q 'errors rose on n1 mlx5_0/1: port_xmit_discards +9$' out
}

@test "--fabric=report adds what a sweep saw at the switch" {
    sweep
    start srun -w n2 --fabric=report sh -c 'echo up; until [ -e go ]; do sleep 0.05; done'
    eventually has_printed up
    set_counter leaf1/2 PortRcvErrors 77
    sweep
    touch go
    finish
    expect 0 'errors rose in a sweep on n2 mlx5_0/1 - leaf1/2: port_rcv_errors \+77, cable Acme'
}

@test "a device that hangs delays a job by the deadline, and drains nothing" {
    give_adapters n1
    site_arguments fabric-timeout=300ms
    rm "$(port_of n1)/state"
    mkfifo "$(port_of n1)/state"
    run_job n1
    field_has n1 Comment 'fabric@node: unknown; its ports did not answer in time'
    job_says "$job" '\[fabric: unknown; '
    run user srun -w n1 --fabric=require true
    expect 1 "rank 0 on n1 cannot start: --fabric=require: the node's ports did not answer within 0.3 s"
    [[ -z $(sinfo --noheader --list-reasons) ]]
}

@test "a controller that hangs does not hold the prolog up" {
    give_adapters n1
    local controller
    controller=$(pgrep -ox slurmctld)
    kill -STOP "$controller"
    UNDO+=("kill -CONT $controller")
    run on_node n1 timeout 3 env SLURM_JOBID=999 SLURM_JOB_ID=999 SLURM_UID=0 SLURM_JOB_UID=0 SLURM_JOB_GID=0 \
        SLURMD_NODENAME=n1 SLURM_NODELIST=n1 sh -c 'slurmstepd spank prolog </dev/null >/dev/null 2>&1'
    expect 0
    [[ -e $(run_of n1)/rigging-fabric/baselines ]]
    kill -CONT "$controller"
    eventually field_has n1 Comment 'fabric@node: ok'
}

@test "a bad configuration or a missing helper fails only the steps that require the fabric" {
    configure 'rate = fast'
    user srun -w n1 true
    run user srun -w n1 --fabric=require true
    expect 1 "rigging-fabric.conf: line 1: rate cannot be 'fast'"
    cover_on_node n2 /dev/null /run/rigging/libexec/slurm-rigging/rigging-fabric
    user srun -w n2 true
    run user srun -w n2 --fabric=require true
    expect 1 'cannot start .*rigging-fabric'
    rm "$CONF"
    give_adapters n3
    site_arguments fabric-prolog=off
    run_job n3
    [[ -z $(field n3 Comment) ]]
}
