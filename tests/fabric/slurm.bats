#!/usr/bin/env bats
# shellcheck disable=SC2154
# What a sweep tells Slurm.

load fabric

@test "--constraint=fabric_ok steers jobs away from bad links" {
    sweep
    [[ $(good_nodes) == 'n1 n2' ]]
    field_has n4 Comment '^\[fabric: degraded; n4 mlx5_0/1 - leaf2/1: 1x HDR is narrower .*cable Acme copper SN C.+\]$'
    [[ -z $(field n3 Comment) ]]
    pull leaf1/1
    sweep
    run user srun --constraint=fabric_ok hostname
    expect 0 '^n2$'
    field_has n1 Comment 'fabric: down; '
    field_has n1 State ^IDLE
}

@test "what others wrote is kept, and only changes are sent" {
    scontrol update nodename=n1 availablefeatures=gpu,fabric_okay,big activefeatures=gpu comment='rack [7]; ask Ops'
    scontrol update nodename=n4 availablefeatures=fabric_ok,old activefeatures=fabric_ok,old
    sweep
    [[ $(field n1 AvailableFeatures) == gpu,fabric_okay,big,fabric_ok && $(field n1 ActiveFeatures) == gpu,fabric_ok ]]
    [[ $(field n4 AvailableFeatures) == old && $(field n4 ActiveFeatures) == old ]]
    scontrol update nodename=n1 comment="$(field n1 Comment) and more"
    sweep
    [[ $(total slurm_updates) == 0 ]]
    pull leaf1/1
    sweep
    [[ $(total slurm_updates) == 2 ]]
    field_has n1 Comment '^rack \[7\]; ask Ops \[fabric: down; [^]]*\] and more$'
    srig fabric clear
    [[ $(field n1 Comment) == 'rack [7]; ask Ops and more' && -z $(good_nodes) ]]
    [[ $(field n1 AvailableFeatures) == gpu,fabric_okay,big && -z $(field n2 Comment) ]]
}

@test "two rails keep to their own feature and note" {
    sweep
    sweep --set rail=b --snapshot b --rate 4xNDR
    [[ $(field n1 ActiveFeatures) == fabric_ok ]]
    field_has n1 Comment '^\[fabric: ok; .*\] \[fabric-b: degraded; '
    run user srun -w n1 --fabric=require true
    expect '!0' 'n1 is degraded'
    sweep --set rail=b --snapshot b
    [[ $(field n1 ActiveFeatures) == fabric_ok,fabric_b_ok ]]
}

good_nodes_are() {
    [[ $(good_nodes) == "$1" ]]
}

@test "the service restores the feature after a reconfigure, and sweeps on SIGHUP" {
    configure 'interval = 1h'
    srig fabric sweep --service &>log 3>&- &
    local service=$!
    UNDO+=("kill $service 2>/dev/null || true")
    eventually good_nodes_are 'n1 n2'
    sleep 1
    scontrol reconfigure
    eventually good_nodes_are 'n1 n2'
    pull leaf1/2
    kill -HUP "$service"
    eventually good_nodes_are n1
    configure 'device = mlx9_9'
    kill -HUP "$service"
    eventually good_nodes_are ''
    kill "$service"
    wait "$service"
    run cat log
    expect 0 '^down: n2' 'cannot open an InfiniBand port of mlx9_9' '^unknown: n1'
}

@test "srig fabric clear undoes our drains" {
    sweep --set drain=degraded
    field_has n4 State DRAIN
    srig fabric clear
    [[ $(field n4 State) != *DRAIN* && -z $(field n4 Comment) ]]
}

@test "a fault of the whole fabric drains nothing" {
    configure 'drain = degraded'
    run srig fabric sweep --rate 4xNDR
    expect 0 'not draining 3 nodes'
    [[ -z $(sinfo --noheader --list-reasons) && -z $(good_nodes) ]]
}

# The last to drain: Slurm 24.11 keeps the admin's reasons that this leaves.
@test "draining is the site's choice, and only our own drains are undone" {
    configure 'drain = down' 'drain-limit = 50%'
    sweep
    pull leaf1/1
    sweep
    field_has n1 Reason '^\[fabric: down; n1 mlx5_0/1 - leaf1/1: no signal.*cable Acme'
    field_has n4 State '^IDLE '
    scontrol update nodename=n2 state=drain reason='new disk'
    sim ReLink leaf1/1
    pull leaf1/2
    eventually settles_at 13,0,1,1
    # Slurm 24.11 cannot be made to drop the reason.
    [[ $(field n1 State) != *DRAIN* && $(field n1 Reason) =~ ^($|\[fabric:\ ok) ]]
    sim ReLink leaf1/2
    eventually settles_at 14,0,1,0
    field_has n2 Reason '^new disk'

    sweep --set drain=degraded
    field_has n4 State DRAIN
    scontrol update nodename=n4 state=drain reason="$(sinfo -h -n n4 -o %E) leave it, we are testing"
    sweep --rate 1xHDR
    field_has n4 State DRAIN
}

@test "a cable's text stays text everywhere" {
    # ESC [ 2 J newline ] " \ = NUL 0xff $ ( )
    plug '*/*' vendor=1b5b324a0a5d225c3d00ff242829
    plug n1/1 kind=aoc temperature=99
    run srig fabric sweep
    output+=$(srig fabric show)$(field n1 Comment)$(user srun -w n1 --fabric=require true 2>&1 || true)
    expect_none '[^[:print:]]'
    [[ $(srig fabric show --json n2 | jq -r '.links[0].ends[0].module.vendor') == '\x1b[2J\n]"\=\x00\xff$()' ]]
    field_has n1 Comment '^\[fabric: degraded; [^]=[]*\]$'
    sweep
    [[ $(total slurm_updates) == 0 ]]
    srig fabric show --graphviz | dot -Tsvg >picture.svg
    [[ $(grep -c 'stroke="orange"' picture.svg) == 2 ]]
    srig fabric show --prometheus >metrics
    /usr/bin/python3 - <<'PYTHON'
from prometheus_client.parser import text_string_to_metric_families
samples = [s for f in text_string_to_metric_families(open("metrics").read()) for s in f.samples]
links = {s.labels["node"]: s for s in samples if s.name == "rigging_fabric_link_verdict"}
assert links["n1"].value == 2 and links["n2"].value == 0, links
assert links["n2"].labels["cable"].startswith(r'\x1b[2J\n]"\=\x00\xff$() copper'), links["n2"]
assert max(s.value for s in samples if s.name.endswith("celsius")) == 99
PYTHON
}

@test "show filters by node and by job" {
    sweep
    run user salloc --quiet -w 'n[2,4]' sh -c "srig fabric show --job \$SLURM_JOB_ID"
    expect_count 2 '^(degraded +n4|ok +n2) '
    [[ ${#lines[@]} == 3 ]]
    run user srig fabric show --node 'n[1,7],spine1'
    [[ ${#lines[@]} == 6 ]]
    run user srig fabric show n77
    expect 1 'found no link of n77'
}

@test "slurmctld accepts the topology" {
    sweep
    srig fabric topology >topology.conf
    mkdir state
    sed -E "s|^(StateSaveLocation)=.*|\1=$PWD/state|" /etc/slurm/slurm.conf >slurm.conf
    printf '%s\n' TopologyPlugin=topology/tree SlurmctldPort=6900 SlurmdPort=6901 \
        "SlurmctldPidFile=$PWD/pid" >>slurm.conf
    SLURM_CONF=$PWD/slurm.conf slurmctld -D &>log 3>&- &
    UNDO+=("kill -9 $!")
    disown
    eventually grep -q 'Running as primary' log
    SLURM_CONF=$PWD/slurm.conf run scontrol show topology
    expect 0 'Level=0 .*Nodes=n(1,n2|\[1-2\])' 'Level=0 .*Nodes=n4' 'Level=1 .*Nodes=n\[1-2,4\] Switches=switch1,switch2'
    run grep -Ei 'fatal|invalid' log
    expect 1
}

@test "verify reads a plan as a spreadsheet saves it" {
    sweep
    run srig fabric verify "$FABRIC/topology"
    expect 0 '^15 as planned, 0 not$'
    {
        printf '\xef\xbb\xbfCabling, hall 2;;;;\r\n\r\nSwitch;Switch Port;Host;Host Port;Speed;Serial No.\r\n'
        printf 'LEAF1;1;n1;mlx5_0/1;4x HDR;\r\n leaf1 ; 2 ;"n2";;;WRONG\r\nleaf1;3;%s;1\r\n' "$(guid n3)"
        printf 'leaf2;1;n4;1;200G\r\nleaf2;2;n6;1\r\nleaf2;9;n99;1\r\n;;;\r\n'
    } >plan.csv
    run user srig fabric verify plan.csv
    expect 1 '^cable +5 .*not WRONG' '^slow +7 .*1x HDR, not 200G' '^miswired +8 +n6/1 - leaf2/2' \
        '^missing +9 .*no n99' '^unplanned .*n9 mlx5_0/1' '^2 as planned'
    printf '%s\n' leaf1,,spine1, spine1,,leaf1, leaf2,,spine1, leaf2,,spine1, >plan.csv
    run srig fabric verify plan.csv
    expect 1 '^missing +4 +leaf2 - spine1' '^2 as planned'
    expect_count 1 '^missing'
    echo 'n1,one,leaf1,1' >plan.csv
    run srig fabric verify plan.csv
    expect 2 "line 1 has 'one' for a port"
}
