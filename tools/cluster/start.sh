#!/bin/bash
# ./dev cluster, outside the cluster: reads the options, makes the cgroups, starts the login node in
# new namespaces, and clears up. Every process and mount ends with the login node's first process.
set -euo pipefail
HERE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=tools/cluster/isolate.sh
source "$HERE/isolate.sh"

NODES_MAX=250

# Controllers can be handed down only from a cgroup that is ours alone, and systemd owns the tree.
if cgroups_are_v2 && [[ -d /run/systemd/system && -z ${CLUSTER_DELEGATED:-} ]]; then
    CLUSTER_DELEGATED=1 exec systemd-run --quiet --scope --property=Delegate=yes "$0" "$@"
fi

export CLUSTER_NODES=4 CLUSTER_ROOT='' CLUSTER_FABRIC='' CLUSTER_IPV6='' CLUSTER_HOSTS=n
export CLUSTER_CONF='' CLUSTER_STAGE=${CLUSTER_STAGE:-$HERE/../../build/obj/stage}
arguments=("$@")
vm=
options=$(getopt -n 'dev cluster' -o +N: -l root,fabric:,ipv6,hosts:,conf:,vm: -- "$@") || exit 2
eval "set -- $options"
while [[ $1 != -- ]]; do
    case $1 in
    -N) CLUSTER_NODES=$2 && shift ;;
    --root) CLUSTER_ROOT=1 ;;
    --fabric) CLUSTER_FABRIC=$2 && shift ;;
    --ipv6) CLUSTER_IPV6=1 ;;
    --hosts) CLUSTER_HOSTS=$2 && shift ;;
    --conf) CLUSTER_CONF+=$2$'\n' && shift ;;
    --vm) vm=$2 && shift ;;
    esac
    shift
done
shift
if [[ ! $CLUSTER_NODES =~ ^[1-9][0-9]{0,2}$ ]] || ((CLUSTER_NODES > NODES_MAX)); then
    die "-N takes a number from 1 to $NODES_MAX"
fi
[[ $CLUSTER_HOSTS =~ ^[a-z][a-z-]*$ ]] || die "--hosts takes lower-case letters and dashes"
[[ -z $CLUSTER_FABRIC || -f $CLUSTER_FABRIC ]] || die "--fabric: no file $CLUSTER_FABRIC"
[[ $vm =~ ^(v1|v2|)$ ]] || die "--vm takes v1 or v2"
[[ -z $vm || -n ${CLUSTER_EMULATED:-} ]] ||
    CLUSTER_EMULATED=1 exec "$HERE/vm.sh" "$vm" "$HERE/start.sh" "${arguments[@]}"

mapfile -t bases < <(own_cgroups)
if [[ -n ${CLUSTER_DELEGATED:-} ]]; then
    mkdir "${bases[0]}/keeper"
    echo $$ >"${bases[0]}/keeper/cgroup.procs"
fi

# Also used for the cgroups of a cluster whose keeper was killed.
remove_cgroups() {
    local name=$1 base deadline=$((SECONDS + 20))
    for base in "${bases[@]}"; do
        while [[ -d $base/$name ]] && ! find "$base/$name" -depth -type d -delete 2>/dev/null; do
            ((SECONDS < deadline)) || die "cannot remove $base/$name"
            # A frozen process does not die, and it holds its cgroups in every hierarchy.
            find "${bases[@]/%//$name}" -name freezer.state -exec sh -c 'echo THAWED >"$1"' - {} \; \
                2>/dev/null || true
            sleep 0.02
        done
    done
}

for stale in "${bases[0]}"/rigging-cluster.*; do
    if [[ -d $stale && ! -d /proc/${stale##*.} ]]; then remove_cgroups "${stale##*/}"; fi
done

finish() {
    local login
    trap '' INT TERM HUP
    for login in $(jobs -pr); do
        kill -KILL "$login" 2>/dev/null || true
        wait "$login" 2>/dev/null || true
    done
    remove_cgroups "rigging-cluster.$$"
}
trap finish EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

env --default-signal=INT,QUIT setpriv --pdeathsig KILL "${UNSHARE[@]}" --net \
    "$HERE/enter.sh" "rigging-cluster.$$" "${bases[*]}" "$HERE/login.sh" "$@" <&0 &
wait $!
