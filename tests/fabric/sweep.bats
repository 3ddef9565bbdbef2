#!/usr/bin/env bats
# shellcheck disable=SC2154
# Verdicts, and which modules are read.

load fabric

@test "a narrow link is found by its peers, and every link is listed once" {
    run srig fabric sweep
    expect 0 "^degraded: n4 mlx5_0/1 - leaf2/1: 1x HDR is narrower than its peers' 4x HDR, cable Acme" \
        '^15 links: 14 ok, 1 degraded'
    run user srig fabric show
    [[ ${lines[1]} == 'degraded  n4 mlx5_0/1 '* && ${#lines[@]} == 16 ]]
    run user srig fabric show --json
    jq -e '.partial == false and (.links | length == 15 and all(.reason != "")
        and ([.[].ends[] | [.guid, .port]] | unique | length == 30))' <<<"$output"
}

@test "a configured rate takes the place of the peers'" {
    configure 'Rate = 4x NDR  # the new standard' 'rate = 4xHDR leaf*' '  rate=1xhdr N4'
    sweep
    [[ $(total ok) == 15 ]]
    configure 'rate = 4xNDR spine2'
    sweep
    bad_links
    expect_count 3 '^degraded: .* - spine2/.: 4x HDR is slower than the configured 4x NDR$'
}

@test "a fixed cable is read once, and separable optics at each end" {
    plug '*/*' kind=copper
    plug n1/1 kind=optic
    plug leaf1/1 kind=optic
    sweep
    [[ $(total identities_read) == 16 ]]
    run srig fabric show n1
    expect 0 'Acme optic SN M00010010P1 and Acme optic SN M00100001P1'
    rm "$SNAPSHOT"
    sweep --policy port
    [[ $(total identities_read) == 30 ]]
    touch "$FABRIC/reads"
    sweep --policy none
    [[ ! -s $FABRIC/reads && $(total ok) == 14 ]]
}

@test "identity is kept until the link bounces, and sensors are read on their own" {
    plug '*/*' kind=aoc
    sweep
    [[ $(total identities_read) == 15 && $(total sensors_read) == 15 ]]
    touch "$FABRIC/reads"
    sweep
    [[ ! -s $FABRIC/reads ]]
    sweep --sensors
    [[ $(total sensors_read) == 30 && $(cut -d ' ' -f 3- "$FABRIC/reads" | sort -u) == 'page 0 offset 22' ]]
    sleep 1
    sweep --set sensor-interval=1s
    [[ $(total sensors_read) == 30 && $(total identities_read) == 0 ]]
    set_counter leaf1/2 LinkDownedCounter 1
    sweep
    [[ $(total identities_read) == 1 && $(total ok) == 14 ]]
}

@test "a hot module, at either end of an active cable" {
    plug '*/*' kind=aoc
    sweep
    plug leaf1/2 temperature=85
    plug n1/1 temperature=72
    sweep --sensors
    bad_links
    expect 0 '^degraded: n2 .*: temperature 85 C is above its alarm of 80 at leaf1/2$' \
        '^degraded: n1 .*: temperature 72 C is above its warning of 70 at n1 mlx5_0/1$'
    plug '*/*' temperature=45
    settles_at 14,0,1,0 --sensors
}

@test "no real module is judged on a sensor that it lacks" {
    need_shared_data eeprom
    local image index=0 ends=(n{1..9}/1 leaf{1..3}/{1..5} spine{1..2}/{1..3})
    for image in "$PWD"/eeprom/*.bin; do plug "${ends[index++]}" "image=$image"; done
    settles_at 14,0,1,0 --policy port
    run srig fabric show --json
    diff <(jq -r '.links[].ends[].module | select(.vendor != "Acme") | .part' <<<"$output" | sort) \
        <(tail -n +2 eeprom/expected.tsv | cut -f 7 | sort)
}

@test "newer modules are read through the registers" {
    plug '*/*' kind=cmis port=registers
    plug n2/1 port=cable-info
    plug leaf3/5 temperature=90
    settles_at 13,0,2,0
    [[ $(total identities_read) == 30 ]]
    run srig fabric show --json
    jq -e 'all(.links[].ends[]; .module.serial == "M\(.guid[10:])P\(.port)"
        and .module.tx_bias_ma == [range(8) | 8] and .module.rx_power_mw[7] == 0.8)' <<<"$output"
    bad_links
    expect 0 'temperature 90 C is above its alarm of 80 at leaf3/5'
}

@test "ports that do not support the query are remembered, and one that fails stops no other" {
    plug 'n1/*' port=unsupported
    plug 'leaf1/1' port=unsupported
    plug 'n2/*' port=mute
    plug 'n5/1' port=busy
    plug 'leaf2/2' port=busy
    settles_at 13,1,1,0
    bad_links
    expect 0 '^unknown: n5 .*: the module at n5 mlx5_0/1 could not be read; the module at leaf2/2'
    run srig fabric show 'n[1-2]'
    expect 0 '^ok +n1 .* - +active' '^ok +n2 .*Acme copper'
    : >"$FABRIC/rules"
    touch "$FABRIC/reads"
    settles_at 14,0,1,0
    run cut -d ' ' -f 1 "$FABRIC/reads"
    expect_none "$(guid n1)|$(guid n2)|$(guid leaf1)"
}

@test "a pulled cable is down and named, and its successor is noticed" {
    sweep
    local serial
    serial=$(srig fabric show --json n2 | jq -r '.links[0].ends[0].module.serial')
    pull leaf1/2
    pull spine1/2
    eventually settles_at 12,0,1,2
    run srig fabric show
    expect 0 "^down +n2 mlx5_0/1 +leaf1/2 +Acme copper SN $serial +no signal" '^down +leaf2/4 +spine1/2'
    plug n2/1 serial=NEW
    plug leaf1/2 serial=NEW
    sim ReLink leaf1/2
    eventually settles_at 13,0,1,1
    run srig fabric show n2
    expect 0 "^ok .* SN NEW .*cable swapped: it was Acme copper SN $serial"
    settles_at 13,0,1,0 --forget
}

cross() {
    sim Unlink leaf1/1
    sim Unlink leaf1/2
    sim Link "$1/1" "$(sim_id leaf1/1)"
    sim Link "$2/1" "$(sim_id leaf1/2)"
}

@test "two cables in each other's ports are noticed" {
    sweep
    UNDO+=('cross n1 n2')
    cross n2 n1
    eventually settles_at 14,0,1,0
    run srig fabric show
    expect 0 '^ok +n1 mlx5_0/1 +leaf1/2 .*recabled: leaf1/2 led to n2' \
        '^ok +n2 mlx5_0/1 +leaf1/1 .*recabled: leaf1/1 led to n1'
    run srig fabric verify "$FABRIC/topology"
    expect 1 '^miswired .* n1 mlx5_0/1 - leaf1/1 +n1 mlx5_0/1 - leaf1/2' '^13 as planned, 2 not'
}

@test "a silent switch makes its links unknown, and hides no fault" {
    sweep
    silence leaf2 17
    silence spine2 17
    sweep
    bad_links
    expect_count 3 '^unknown: leaf[13]/5 - spine2/.: up, but its far end does not answer|^unknown: leaf2/4 - spine1/2: up'
    expect 0 '^unknown: n5 .*: not reached$' '^degraded: n4 .*: not reached; 1x HDR is narrower'
    [[ $(total ok) == 8 && $(total partial) == false ]]
    rm "$SNAPSHOT"
    sweep
    bad_links
    expect_count 3 '^unknown: .* - null/null: up, but'
}

@test "lost packets are sent again" {
    sim Error leaf1 10 21
    UNDO+=('sim Error leaf1 0')
    local timeouts=0
    for _ in {1..30}; do
        ! settles_at 14,0,1,0 --no-slurm || timeouts=$((timeouts + $(total timeouts)))
    done
    ((timeouts > 0))
}

@test "rising errors, flapping and full counters; old errors are not news" {
    set_counter leaf1/1 SymbolErrorCounter 5000
    settles_at 14,0,1,0
    set_counter leaf1/1 SymbolErrorCounter 5003
    settles_at 14,0,1,0
    set_counter leaf1/1 SymbolErrorCounter 5500
    set_counter n5/1 PortRcvErrors 40
    set_counter n6/1 PortXmitDiscards 4000
    set_counter spine1/3 LinkDownedCounter 4
    set_counter leaf3/1 SymbolErrorCounter 70000
    sweep
    set_counter leaf3/2 SymbolErrorCounter 12
    settles_at 9,0,6,0
    bad_links
    expect 0 '^degraded: n1 .*: errors rising: symbol_error \+497$' 'n5 .*: port_rcv_errors \+40$' \
        'spine1/3: flapping: it went down 4 times$' 'n8 .*symbol_error \+12$' \
        'n7 .*symbol_error is full at leaf3/1'
    rm "$SNAPSHOT"
    settles_at 13,1,1,0 --set window=1s
    set_counter n5/1 PortRcvErrors 80
    settles_at 12,1,2,0 --set window=2s
    eventually settles_at 13,1,1,0 --set window=2s
}

@test "the M_Key comes from a file that only root can read" {
    export FABRIC_M_KEY=0xfeedface12345678
    run srig fabric sweep
    expect 1 'does not answer; if the fabric has an M_Key'
    printf '0xFEEDFACE12345678\r\n' >key
    configure "m_key_file = $PWD/key"
    run srig fabric sweep
    expect 1 'only root may read a key'
    chmod 600 key
    settles_at 14,0,1,0
    unset FABRIC_M_KEY
}

@test "the budget for timeouts ends a sweep with what it has" {
    sweep
    silence spine1 17
    silence spine2 17
    FABRIC_WAITS=1 run srig fabric sweep --set timeout=100ms --set timeout-budget=150ms
    expect 0 'the sweep is partial: the budget for timeouts was spent'
    run --separate-stderr srig fabric show --json
    jq -e '.partial and all(.links[]; .verdict != "ok")' <<<"$output"
    [[ $stderr == *partial* && -z $(good_nodes) ]]
}

has_read() {
    (($(wc -l <"$FABRIC/reads") >= $1))
}

@test "a new sweep cuts a long one short, which shows progress and loses nothing" {
    touch "$FABRIC/reads"
    FABRIC_DELAY_MS=200 srig fabric sweep --parallel 1 &>slow 3>&- &
    eventually has_read 7
    settles_at 14,0,1,0
    wait $!
    run cat slow
    expect 0 '^reading cables: 14 devices found, . modules read' 'partial: a new sweep was asked for'
    (($(total identities_read) <= 13))
}

@test "the snapshot survives kill -9, damage and a full disk" {
    sweep
    cp "$SNAPSHOT" before
    # Only two die, one as it reads and one as it writes: ibsim keeps a dead client's place, of ten.
    touch "$FABRIC/reads"
    FABRIC_DELAY_MS=1000 srig fabric sweep --no-slurm --policy port >/dev/null 3>&- &
    eventually has_read 1
    kill -9 $!
    wait $! || true
    run prlimit --core=0 --fsize=1000 srig fabric sweep --no-slurm --policy none
    expect $((128 + $(kill -l XFSZ)))
    [[ $(stat -c %s "$SNAPSHOT.new") == 1000 ]]
    cmp before "$SNAPSHOT"
    truncate --size=-40 "$SNAPSHOT"
    run srig fabric show
    expect 1 'is damaged'
    run srig fabric sweep
    expect 0 'starting afresh' '15 links'

    mount --mkdir -t tmpfs -o size=64k small small
    UNDO+=("umount $PWD/small")
    configure "snapshot = $PWD/small/snapshot"
    sweep
    cp small/snapshot before
    cat /dev/zero >small/filler || true
    pull leaf1/1
    run srig fabric sweep
    expect 1 'cannot write .*snapshot: No space left'
    cmp before small/snapshot
    [[ ! -e small/snapshot.new && $(good_nodes) == n2 ]]
}

@test "a file that is not this release's snapshot is left alone" {
    echo precious >other
    run srig fabric sweep --snapshot other
    expect 1 'other is not a snapshot'
    printf 'slurm-rigging fabric snapshot\n\0\0\1\0' >other
    run srig fabric sweep --snapshot other
    expect 1 'format 256, from a later release'
    run user srig fabric sweep
    expect 1 'Permission denied. Run as root'
}
