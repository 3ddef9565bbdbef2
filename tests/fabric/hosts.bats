#!/usr/bin/env bats
# shellcheck disable=SC2034,SC2154
# The other transports, and a host's own ports.

load fabric

@test "recorded adapters: Omni-Path, two ports of InfiniBand, and one lane" {
    plant sys <"$BATS_TEST_DIRNAME/../data/adapters.tree"
    configure "sysfs = $PWD/sys" 'transport = host' 'policy = none'
    settles_at 4,0,0,0
    run srig fabric show
    expect 0 'hfi1_0/1 .*active at 4x 25G' 'mlx4_0/2 .*active at 4x QDR' 'mlx5_0/1 .*active at 1x EDR'
    echo '10 Gb/sec (4X)' >sys/class/infiniband/mlx4_0/ports/2/rate
    echo 'N/A (no PMA)' | tee sys/class/infiniband/mlx5_0/ports/1/counters/*
    echo 31 >sys/class/infiniband/hfi1_0/ports/1/counters/port_rcv_errors
    settles_at 2,0,2,0
    bad_links
    expect 0 "mlx4_0/2 .*4x SDR is slower than its peers' 4x QDR" 'hfi1_0/1 .*port_rcv_errors \+31'
    rm -r sys/class/infiniband/mlx4_0
    sweep
    [[ $(total ok) == 1 ]]
}

@test "a host reads its own InfiniBand cable" {
    host_tree n9 | sed s/mlx5_0/ibsim0/g | plant sys
    plug n9/1 kind=optic temperature=81
    settles_at 0,0,1,0 --set "sysfs=$PWD/sys" --set transport=host
    run srig fabric show
    expect 0 'ibsim0/1 .*Acme optic SN M00010090P1 +temperature 81 C'
}

@test "Ethernet: the kernel takes our request, and a module comes back through it" {
    ip link add eth7 type veth peer name eth8
    UNDO+=('ip link delete eth7')
    ip link set eth7 up
    ip link set eth8 up
    mount --mkdir -t sysfs sysfs sys
    UNDO+=("umount $PWD/sys")
    configure "sysfs = $PWD/sys" 'ports = eth7, eth8 eth9'
    plug eth7/1 kind=sfp temperature=88
    plug eth8/1 kind=cmis
    settles_at 1,0,1,1
    run srig fabric show
    expect 0 '^down +eth9/1' 'eth7/1 .*Acme sfp .*temperature 88 C' 'eth8/1 .*Acme cmis .*active at 10G'

    # With no fixture, a veth has no module; that is remembered, and is no fault.
    rm "$SNAPSHOT"
    totals=$(/run/rigging/bin/srig fabric sweep --json)
    [[ $(total ok) == 2 && $(total requests) == 2 ]]
    ip link set eth8 down
    totals=$(/run/rigging/bin/srig fabric sweep --json)
    [[ $(total down) == 3 && $(total requests) == 0 ]]

    # A port that is no longer listed is forgotten.
    ip link set eth8 up
    settles_at 2,0,0,0 --set ports=eth7,eth8 --set policy=none
}

@test "a host's sweep speaks only of its own node" {
    sweep
    give_adapters n3
    on_node n3 /run/rigging/bin/srig fabric sweep --set transport=host --snapshot /run/host/snapshot
    [[ $(good_nodes) == 'n1 n2 n3' ]]
}

@test "Omni-Path, against a stand-in for the fabric manager" {
    configure 'transport = omnipath'
    settles_at 3,0,1,0
    [[ $(total identities_read) == 4 && $(good_nodes) == 'n1 n2 n3' ]]
    FABRIC_OPA_CHANGE=1 settles_at 1,0,2,1
    run srig fabric show
    expect 0 '^down +n3 hfi1_0/1 +edge9/3 +Acme copper SN C3' '^degraded +n2 .*port_rcv_errors \+99' \
        "^degraded +n4 .*3x 25G is narrower than its peers' 4x 25G"
    run /run/rigging/bin/srig fabric sweep
    expect 1 'cannot open an Omni-Path port'
}
