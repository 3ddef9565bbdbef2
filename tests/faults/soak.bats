#!/usr/bin/env bats
# Two users at once run steps of every kind, in a seeded order: 1,000 under --full, and otherwise
# one of each. Each step's result is checked, and then the daemons' growth.
# shellcheck disable=SC2034
load faults
load ../fabric/trees

# The functions take their own name as $1, for files and worlds.
KINDS=(plain killed reported steered pmgr pmi1 pmi2 pmix aborted spawned mpi joined joined_mpi batch)

step() {
    run as "$AS" srun --quiet --mem=1G "$@"
}

expect_ranks() {
    expect 0
    expect_count "$1" ': ok$'
}

plain() {
    step -N2 --fabric=require,report echo fine
    expect 0 'as last checked|none is known'
    expect_count 2 '^fine$'
}

killed() {
    step -N2 -n4 --contain=procs=5 tree-play 3:brood=9 sleep=99000
    expect 137 'rank 3 on n.: killed at procs=5'
}

reported() {
    step -N2 -n3 --contain-report --contain-events="$1" tree-play churn=4,1 daemon sleep=99000 end
    expect 0 '^ *2 +n. +exited'
    [[ $(jq -s 'map(select(.event == "empty" or .event == "stray")) | length' "$1") == 6 ]]
}

steered() {
    as "$AS" srun --quiet --mem=1G -N2 --contain sh -c 'echo "job $SLURM_JOB_ID"; sleep 99' &>"$1" &
    local srun=$! job
    eventually eval "(( \$(grep -c '^job' $1) == 2 ))"
    job=$(sed -n '1s/job //p' "$1")
    run as "$AS" sh -ec "srig suspend $job:1; srig stat $job; srig resume $job; srig kill -e 0 $job"
    expect 0 ' 1 +n. +suspended'
    wait "$srun"
}

pmgr() {
    step --mpi=pmgr --contain -N3 -n7 pmgr-play open allgather=64 alltoall=5 close say
    expect_ranks 7
}

pmi1() {
    step --mpi=auto -N2 -n3 pmi1-tour
    expect_ranks 3
}

pmi2() {
    step --mpi=auto --contain=mem=share --fabric=require -N4 -n9 pmi2-play init exchange finalize say
    expect_ranks 9
}

pmix() {
    step --mpi=auto -N2 -n4 pmix-play init exchange say finalize
    expect_ranks 4
}

aborted() {
    step --mpi=auto --contain -N2 -n4 pmi2-play init 2:abort=1 fence say
    expect 1 'rank 2 on n. .*abort'
    expect_none ': ok$'
}

spawned() {
    step --mpi=auto --contain -n1 pmi2-play init spawn=2 finalize
    expect_ranks 2
}

mpi() {
    step --mpi=auto --contain -N2 -n2 openmpi-play init sum say finalize
    expect_ranks 2
}

# pair NAME PROGRAM...
pair() {
    JOBS=()
    client 0 "name=$1,clients=2" --mpi=auto --contain -N2 "${@:2}"
    client 1 "name=$1,clients=2" --mpi=auto -N1 "${@:2}"
    all_succeed 'rank . of 3.*: ok$'
}

joined() {
    pair "$1" impi-play traffic=1,5 say finalize
}

joined_mpi() {
    pair "$1" openmpi-play init sum say finalize
}

batch() {
    run as "$AS" sbatch --quiet --mem=1G -N2 --contain=procs=50 --output="$1" \
        --wrap='srun --mpi=auto pmi2-play init exchange finalize say; echo "status $?"'
    eventually grep -qs '^status' "$1"
    output=$(<"$1")
    expect 0 '^status 0$'
    expect_count 2 ': ok$'
}

# work USER COUNT SEED: every kind comes once before any is drawn.
work() {
    local index kind
    AS=$1 RANDOM=$3
    install -d -m 777 "$AS" && cd "$AS" || return
    for ((index = 0; index < $2; index++)); do
        kind=${KINDS[(index < ${#KINDS[@]} ? index + $3 * 7 : RANDOM) % ${#KINDS[@]}]}
        echo "$AS $index $kind" >"../last-of-$AS"
        "$kind" "step$3-$index"
    done
}

# both COUNT SEED
both() {
    work user "$1" "$2" &
    local first=$!
    work other "$1" $(($2 + 1)) &
    { wait $! && wait "$first"; } || { cat last-of-* && false; }
    eventually cluster_is_clean
}

# What must not grow: the daemons' descriptors and threads, cgroups, and files outside Slurm's.
holdings() {
    local node pid
    for node in n{1..4}; do
        pid=$(pids_on "$node" -x slurmd)
        echo "$node: $(find "/proc/$pid/fd" -mindepth 1 | wc -l) descriptors"
        on_node "$node" find /tmp /dev/shm /run/rigging-fabric -xdev -mindepth 1 ! -path "$BATS_TEST_DIRNAME" \
            -maxdepth 1 | sort
    done
    find /sys/fs/cgroup -type d ! -name 'uid_*' | wc -l
    find "$STATE"/home/*/.rigging -type f
}

holds_as_before() {
    holdings >after && cmp -s before after
}

forget_adapters() {
    eventually none_runs -x rigging-fabric
    for node in n{1..4}; do on_node "$node" rm -rf /run/host /run/rigging-fabric; done
    rm /etc/slurm/rigging-fabric.conf
    scontrol update nodename='n[1-4]' comment=''
}

@test "a soak of every feature, from two users" {
    echo 'sysfs = /run/host/sys' >/etc/slurm/rigging-fabric.conf
    for node in n{1..4}; do host_tree "$node" | plant "/proc/$(node_pid "$node")/root/run/host/sys"; done
    UNDO+=(forget_adapters)
    both $((${#KINDS[@]} / 2)) 0
    [[ -n ${RIGGING_FULL:-} ]] || return 0
    holdings >before
    both "${SOAK_STEPS:-500}" "${SOAK_SEED:-2}"
    eventually holds_as_before || diff before after
}
