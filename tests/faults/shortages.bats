#!/usr/bin/env bats
# Full disks, and too few descriptors.
# shellcheck disable=SC2034
load faults

# fill NODE DIRECTORY: cover it with a file system that has no room for another byte.
fill() {
    local there=()
    [[ $1 == login ]] || there=(on_node "$1")
    "${there[@]}" mount --mkdir -t tmpfs -o size=4k,mode=1777 full "$2"
    "${there[@]}" fallocate -l 4k "$2/.full"
    UNDO+=("${there[*]} umount --lazy $2")
}

@test "a node's /dev/shm and /tmp are full" {
    fill n2 /dev/shm
    fill n2 /tmp
    for program in 'pmgr-play open allgather=64 close' 'pmi2-play init exchange finalize'; do
        # shellcheck disable=SC2086
        run user srun "${FEATURES[@]}" -w 'n[1-3]' --ntasks-per-node=2 $program say
        expect 0
        expect_count 6 ': ok$'
    done
    run user srun "${FEATURES[@]}" -w 'n[1-3]' pmix-play init exchange say finalize
    expect 1 'the PMIx server of rank 1 on n2 cannot start: .* 0 MB free for /dev/shm'
}

@test "the file of events is on a full disk" {
    fill login "$PWD/disk"
    run user srun --contain-events=disk/events -N2 echo fine
    expect_count 2 '^fine$'
    expect "$status" 'rigging: .*No space left'
}

@test "the home directory is full, where jobs meet" {
    fill login "$STATE/home/user"
    run user srun --impi=name=w,client=0,clients=2 true
    expect '!0' 'rigging: .*No space left'
}

# starve COMMAND...: with ever more descriptors in $limit, until it is enough.
starve() {
    local failures=0 step=1
    [[ -n ${RIGGING_FULL:-} ]] || step=9
    for ((limit = 4; limit < 200; limit += step + 8 * (limit >> 5))); do
        echo "with $limit"
        "$@"
        grep -q 'ok$' out0 && ((failures > 0)) && return
        ((++failures))
    done
    return 1
}

alone() {
    client 0 name=w,clients=1 "${FEATURES[@]}" -w 'n[1-3]' openmpi-play init sum say finalize
}

with_starved() {
    wrap n2 "$1" "ulimit -n $limit"
    JOBS=()
    alone
    ends_well 'rigging: .*n2'
}

@test "a node's agent runs out of descriptors" {
    starve with_starved rigging-agent
}

@test "a warden runs out of descriptors" {
    starve with_starved rigging-warden
}

@test "a relay runs out of descriptors" {
    starve with_starved rigging-relay
}

@test "a PMIx server runs out of descriptors" {
    starve with_starved rigging-pmix
}

with_starved_root() {
    install -m 755 "$PROGRAMS/rigging-agent" .
    printf '%s\n' '#!/bin/bash' "ulimit -n $limit" "exec $PWD/rigging-agent" >starved
    chmod +x starved
    mount --bind starved "$PROGRAMS/rigging-agent"
    WRAPPED="umount --lazy $PROGRAMS/rigging-agent" LAST_UNDO=unwrap JOBS=()
    alone
    ends_well 'rigging: .*(Raise ulimit -Hn|did not start)'
}

@test "the root agent runs out of descriptors" {
    starve with_starved_root
}
