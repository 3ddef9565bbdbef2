#!/bin/bash
# How the model's counts grow from 100 nodes to 1,000, as TAP. Run it at the top of a built tree, or
# through make check.
set -euo pipefail
shopt -s inherit_errexit

model=./scale-model
if [[ ! -x $model ]]; then
    make -s -C build/obj scale-model >&2
    model=build/obj/scale-model
fi
# AddressSanitizer's shadow would count against the limit.
grep -q __asan_init "$model" || ulimit -d $((1 << 20))

FANOUT=8
RANKS=10
PHASES=(join barrier bcast gather allgather exchange meeting exits)
declare -A FIGURES
tests=0
failures=0

# record NAME ARGUMENT...: keeps a run's figures as FIGURES[NAME PHASE AGENT COLUMN].
record() {
    local output columns line index
    output=$(timeout 120 "$model" "${@:2}")
    {
        read -ra columns
        while read -ra line; do
            for index in "${!columns[@]}"; do
                FIGURES["$1 ${line[1]} ${line[2]} ${columns[index]}"]=${line[index]}
            done
        done
    } <<<"$output"
}

# holds NAME FIGURE OPERATOR NUMBER
holds() {
    local figure=${FIGURES[$2]}
    if test "$figure" "$3" "$4"; then
        echo "ok $((++tests)) - $1"
    else
        echo "not ok $((++tests)) - $1"
        echo "# $2 is $figure, which is not $3 $4"
        failures=$((failures + 1))
    fi
}

# Each takes PHASE AGENT COLUMN.
is_flat() {
    holds "$*: no growth" "large $*" -le "${FIGURES[small $*]}"
}

# Longer names and numbers, and arrays that double, take it somewhat past ten.
is_linear() {
    holds "$*: at most linear" "large $*" -le $((15 * ${FIGURES[small $*]}))
}

for size in small:100 large:1000; do
    record "${size%:*}" "${size#*:}" $RANKS $FANOUT "${PHASES[@]}"
    record "${size%:*}" "${size#*:}" $RANKS $FANOUT join failure
    record "${size%:*}" "${size#*:}" $RANKS $FANOUT join timeout
    record "${size%:*}" "${size#*:}" $RANKS $FANOUT haste
done
record crowded 100 $((10 * RANKS)) $FANOUT join
record whole --whole 100 $RANKS $FANOUT join exchange
record vast 12000 2 32 join

holds 'depth is logarithmic' 'large join node depth' -eq 5
holds 'an agent has a socket for each neighbour' 'large join node sockets' -eq $((FANOUT + 1))
holds 'the root lets few callers in at once' 'vast join root sockets' -le 100
holds 'the root keeps one socket' 'large barrier root sockets' -eq 1
holds 'a join may take longer than a link is given' 'vast join root model_us' -gt 20000000
holds 'the root calls MUNGE twice for each caller' 'large join root munge' -eq 2002
holds 'more ranks add no bytes to a join' 'crowded join root bytes' -eq "${FIGURES[small join root bytes]}"
is_linear haste root allocated
for phase in barrier bcast gather allgather exchange; do
    holds "$phase takes two messages on each link" "large $phase node messages" -eq $((2 * (FANOUT + 1)))
    holds "$phase passes the root by" "large $phase root bytes" -eq 0
done
is_flat barrier node bytes
is_flat bcast node bytes
is_flat failure node messages
is_flat failure root messages
for phase in join gather allgather exchange meeting exits timeout; do
    is_linear $phase node bytes
    is_linear $phase node heap
done
for phase in join meeting exits timeout; do
    is_linear $phase root bytes
    is_linear $phase root heap
done
holds "a node's accounts come as one message" 'large exits root messages' -eq 1001
holds 'a timeout is one stall, one call, the answers and the end' 'large timeout root messages' -eq 1003
holds 'sparing most nodes the PMI store changes no bytes' \
    'whole exchange node bytes' -eq "${FIGURES[small exchange node bytes]}"
echo "1..$tests"
((failures == 0))
