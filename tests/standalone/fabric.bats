#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
# Real modules and real fabrics.

load ../cluster/expect

TOP=$BATS_TEST_DIRNAME/../..
DATA=$TOP/../shared/data

setup() {
    [[ -d $DATA/eeprom ]] || skip 'no data beside the repository'
    cd "$BATS_TEST_TMPDIR" || return
}

# Does a decoded module agree with a row of expected.tsv? Sensors may be null only where ethtool's
# values mean nothing.
AGREES='
def text: sub("[_ ]+$"; "");
def numbers: [.] | flatten;
def near($want; $within): . as $got | ($want | split(",") | map(tonumber)) as $all
    | ($got | numbers | length) == ($all | length)
    and ([$got | numbers | to_entries[] | (.value - $all[.key] | fabs) <= $within] | all);
def sensor($want; $within; $is_copper):
    if $want == "-" then . == null
    elif . == null then $is_copper or ($want | test("^[0.,]+$"))
    else near($want; $within) and ($is_copper | not) end;
($row | split("\t")) as $r | ($r[11] | test("^0x(a0|0a)")) as $copper
| .standard == $r[1] and .vendor == $r[5] and .part == $r[6] and .serial == ($r[8] | text)
and ($r[7] == "-" or .revision == ($r[7] | text)) and ($r[9] == "-" or .date == ($r[9] | text))
and .checksum_ok and .past_threshold == null
and (if .fixed then .length_m == ($r[12] | tonumber) else .length_m == null end)
and (.temperature_c | sensor($r[14]; 0.0051; $copper)) and (.voltage_v | sensor($r[15]; 1e-4; $copper))
and (.rx_power_mw | sensor($r[16]; 1e-4; $copper)) and (.tx_power_mw | sensor($r[17]; 1e-4; $copper))
and (.tx_bias_ma | sensor($r[18]; 1e-3; $copper))
and (.thresholds.temperature_c.high_alarm | sensor($r[19]; 0.01; $copper))
and (.thresholds.rx_power_mw.low_alarm | sensor($r[20]; 1e-4; $copper))'

@test "every real module decodes as ethtool has it, from its bytes and from a hex dump" {
    local row file count=0
    while IFS= read -r row; do
        file=$DATA/eeprom/${row%%$'\t'*}
        run "$TOP/build/obj/srig" fabric decode --json "$file"
        jq -e --arg row "$row" "$AGREES" <<<"$output" || fail_showing_output "$row"
        od -A x -t x1 -v "$file" | sed -E 's/^00(....) /0x\1:\t\t/; /^00/d' >dump
        [[ $("$TOP/build/obj/srig" fabric decode --json - <dump) == "$output" ]]
        count=$((count + 1))
    done < <(tail -n +2 "$DATA/eeprom/expected.tsv")
    ((count >= 27))
}

sweep_of() {
    run "$TOP/dev" cluster -N1 --root --fabric "$DATA/topologies/$1.topo" -- \
        sh -c 'srig fabric sweep; srig fabric verify /run/cluster/fabric/topology'
}

@test "a real switch with one slow link" {
    sweep_of qdr-one-switch
    expect 0 "^degraded: node001 mlx4_0/1 - switchIB-MLX01/35: 4x SDR is slower than its peers' 4x QDR" \
        '^23 links: 22 ok, 1 degraded' '^23 as planned, 0 not'
}

@test "a real fabric of three generations" {
    sweep_of mixed-sdr-ddr-qdr
    expect 0 '^201 links: 194 ok, 7 degraded' '^201 as planned, 0 not'
    # The other 31 links at DDR are among their like.
    expect_count 1 'DDR is slower'
}

@test "a real GPU pod" {
    sweep_of ndr-gpu-pod
    expect 0 '^1114 links: 1114 ok' '^1114 as planned, 0 not'
}
