# shellcheck shell=bash disable=SC2034,SC2154
# tree-play is described in tests/programs/tree-play.c.

# contain LIMITS SRUN-ARGUMENT...: with the events in the file "events".
contain() {
    rm -f events
    user srun --contain="$1" --contain-events=events "${@:2}"
}

# start_contained LIMITS RANKS STEP...: on two nodes. The steps must say "up". Sets JOB.
start_contained() {
    rm -f events go
    start srun --contain="$1" --contain-events=events -n"$2" --ntasks-per-node=$((($2 + 1) / 2)) \
        --distribution=cyclic tree-play "${@:3}"
    eventually has_printed '^up' "$2"
    JOB=$(squeue --noheader --states=running --format=%i)
}

srig() {
    user "/run/rigging/bin/srig" "$@"
}

# The step failed, with one line of ours that names the cause.
expect_cause() {
    expect "$1" "error: rigging: $2"
    expect_count 1 'error: rigging: '
}

# holds FILTER: jq's FILTER is true of the JSON on stdin.
holds() {
    local json
    json=$(cat)
    jq --exit-status "${@:2}" "$1" <<<"$json" >/dev/null || {
        printf 'not true: %s\n%s\n' "$1" "$(head -n 12 <<<"$json")"
        return 1
    }
}

# events_hold FILTER: of the list of events. of(NAME) picks some.
events_hold() {
    holds "def of(name): map(select(.event == name)); $1" --slurp <events
}

# ranks_hold COMMAND TARGET FILTER: of the list of rows that srig gives.
ranks_hold() {
    srig "$1" --json "$2" | holds ".ranks | $3"
}
