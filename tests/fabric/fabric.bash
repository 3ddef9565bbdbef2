# shellcheck shell=bash disable=SC2034,SC2154
# These tests run on the fabric of topology.sh. Slurm has n1 to n4; n3's adapter has its factory's
# description, and n4's link is narrow.

load ../cluster/helpers
load trees

FABRIC=$STATE/fabric
CONF=/etc/slurm/rigging-fabric.conf
SNAPSHOT=$STATE/lib/slurm-rigging/fabric.snapshot
LAST_UNDO=forget_fabric
export FABRIC_DELAY_MS=0

# ibsim's name for n2 or leaf1/3.
sim_id() {
    local kind=S guid
    [[ $1 != n* ]] || kind=H
    guid=$(guid "${1%/*}")
    printf '"%s-%s"' "$kind" "${guid#0x}"
    [[ $1 != */* ]] || printf '[%s]' "${1#*/}"
}

# sim COMMAND PLACE [ARGUMENT...]: returns once ibsim has done it.
sim() {
    local mark="mark$BASHPID$RANDOM"
    printf '%s %s %s\n%s\n' "$1" "$(sim_id "$2")" "${*:3}" "$mark" >"$FABRIC/console"
    eventually grep -q "$mark" "$STATE/log/ibsim.log"
}

set_counter() {
    sim PerformanceSet "$1" "PortCounters.$2=$3"
    UNDO+=("sim PerformanceSet $1 PortCounters.$2=0")
}

pull() {
    sim Unlink "$1"
    UNDO+=("sim ReLink $1")
}

silence() {
    sim Error "$1" 100 "${2:-}"
    UNDO+=("sim Error $1 0")
}

# plug DEVICE/PORT KEY=VALUE...: see tests/fixture/plug.h.
plug() {
    local device=${1%/*}
    [[ $device == '*' || $device == eth* ]] || device=$(guid "$device")
    echo "$device ${1#*/} ${*:2}" >>"$FABRIC/rules"
}

configure() {
    printf '%s\n' "$@" >>"$CONF"
}

# Sweep, and leave its totals in $totals.
sweep() {
    totals=$(srig fabric sweep --json "$@")
}

total() {
    jq -r ".$1" <<<"$totals"
}

# Each bad link as "verdict: from - to: reason", in $output.
bad_links() {
    run --separate-stderr srig fabric show --bad --json
    output=$(jq -r '.links[] | "\(.verdict): \(.ends | map("\(.name)/\(.port)") | join(" - ")): \(.reason)"' <<<"$output")
}

# OpenSM needs a moment after a change.
settles_at() {
    sweep "${@:2}" && [[ $(jq -c '[.ok, .unknown, .degraded, .down]' <<<"$totals") == "[$1]" ]]
}

is_whole() {
    rm -f "$SNAPSHOT"
    settles_at 14,0,1,0 --no-slurm --policy none
}

# field NODE NAME
field() {
    scontrol show node "$1" | sed -n "s/^ *$2=//p"
}

field_has() {
    field "$1" "$2" | grep -Eq -- "$3"
}

good_nodes() {
    sinfo --noheader --Node --format='%N %b' | awk '/fabric_ok/ { print $1 }' | xargs
}

# A path in a node's private /run.
run_of() {
    echo "/proc/$(node_pid "$1")/root/run"
}

port_of() {
    echo "$(run_of "$1")/host/sys/class/infiniband/mlx5_0/ports/1"
}

give_adapters() {
    local node
    configure 'sysfs = /run/host/sys'
    for node; do host_tree "$node" | plant "$(run_of "$node")/host/sys"; done
}

forget_fabric() {
    local node
    eventually no_check_runs
    for node in n{1..4}; do rm -rf "$(run_of "$node")"/{host,rigging-fabric}; done
    rm -f "$CONF" "$FABRIC/reads"
    : >"$FABRIC/rules"
    scontrol update nodename='n[1-4]' comment='' availablefeatures='' activefeatures=''
    scontrol update nodename='n[1-4]' state=undrain 2>/dev/null || true
    eventually is_whole
    rm -f "$SNAPSHOT"
}

no_check_runs() {
    ! pgrep -f '^rigging-fabric' >/dev/null
}
