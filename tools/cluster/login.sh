#!/bin/bash
# The login node's first process: builds the cluster, then runs the user's command.
set -euo pipefail
HERE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=tools/cluster/isolate.sh
source "$HERE/isolate.sh"
# shellcheck source=tools/cluster/configure.sh
source "$HERE/configure.sh"
# shellcheck source=tools/cluster/fabric.sh
source "$HERE/fabric.sh"

START_TIMEOUT_S=${CLUSTER_START_TIMEOUT_S:-$((60 + CLUSTER_NODES))}

mount_file_systems() {
    local stage
    exec {stage}<"$CLUSTER_STAGE$PREFIX"
    mount_kernel_views
    mount -t tmpfs -o mode=755 run /run
    mount -t tmpfs shm /dev/shm
    bind_open "$stage" "$PREFIX"
    exec {stage}<&-
    mkdir -p "$STATE"/{etc,etc-work,home,lib,log,nodes,slurmctld,tools}
    cp "$HERE"/*.sh "$STATE/tools"
    mount -t overlay -o "lowerdir=/etc,upperdir=$STATE/etc,workdir=$STATE/etc-work" etc /etc
    # The tests of packaging bring an installation, and a plugstack.conf, of their own.
    [[ -n ${CLUSTER_INSTALLED:-} ]] || mount --mkdir -t tmpfs -o mode=755 slurm /etc/slurm
}

# Let ordinary users reach the caller's directory even if it is beneath, say, /root.
open_way_to_directory() {
    local above=$PWD closed='' directory
    while above=${above%/*} && [[ -n $above ]]; do
        as_user user test -x "$above" || closed=$above
    done
    [[ -n $closed ]] || return 0
    exec {directory}<.
    mount -t tmpfs -o mode=755 way "$closed"
    bind_open "$directory" "$PWD"
    exec {directory}<&-
    cd "$PWD"
}

as_user() {
    setpriv --reuid="$(id -u "$1")" --regid="$(id -g "$1")" --init-groups "${@:2}"
}

start_network() {
    local index
    {
        echo "link set lo up"
        echo "link add switch type bridge mcast_snooping 0"
        echo "address add $(interface_address 0) dev switch ${CLUSTER_IPV6:+nodad}"
        echo "link set switch up"
        for ((index = 1; index <= CLUSTER_NODES; index++)); do
            echo "netns add n$index"
            echo "link add n$index type veth peer name eth0 netns n$index"
            echo "link set n$index master switch up"
        done
    } | ip -batch -
}

start_node() {
    exec setsid nsenter --net="/run/netns/n$1" "${UNSHARE[@]}" \
        bash "$STATE/tools/enter.sh" "n$1" "${bases[*]}" \
        bash "$STATE/tools/node.sh" "$1" "$(interface_address "$1")"
}

await() {
    local what=$1 deadline=$((SECONDS + START_TIMEOUT_S))
    until "${@:2}"; do
        if ((SECONDS >= deadline)); then
            tail -n 5 "$STATE"/log/* >&2
            die "$what did not start within $START_TIMEOUT_S s"
        fi
        sleep 0.05
    done
}

slurmctld_listens() {
    [[ -n $(ss -Hltn 'sport = 6817') ]]
}

nodes_are_idle() {
    [[ $(sinfo --noheader --format='%D %t' 2>/dev/null) == "$CLUSTER_NODES idle" ]]
}

start_cluster() {
    local index mask
    mask=$(umask)
    umask 022
    mount_file_systems
    mapfile -t bases < <(own_cgroups)
    enter_cgroups login "${bases[@]}"
    hostname login
    configure_cluster
    open_way_to_directory
    start_network
    start_munged login
    setsid slurmctld -D &>"$STATE/log/slurmctld.log" &
    # A slurmd that finds no controller waits a second before it tries again.
    await slurmctld slurmctld_listens
    for ((index = 1; index <= CLUSTER_NODES; index++)); do
        start_node "$index" &>"$STATE/log/n$index.log" &
    done
    [[ -z $CLUSTER_FABRIC ]] || start_fabric
    await "the nodes" nodes_are_idle
    disown -a
    umask "$mask"
}

unset "${!SLURM_@}" "${!SBATCH_@}" "${!SALLOC_@}" "${!SRUN_@}" "${!SINFO_@}" "${!SQUEUE_@}"
CC=$(command -v gcc-16 gcc | sed -n 1p) # ours, where cc will be Debian's
export CC PATH=$PREFIX/bin:$PREFIX/lab:/usr/sbin:/usr/bin:$PATH
export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
start_cluster </dev/null >&2

# A shell needs a terminal whose process groups are all inside the cluster.
if (($# == 0)); then
    if [[ -t 0 ]]; then set -- script --quiet --return --command bash /dev/null; else set -- bash; fi
fi
if [[ -n $CLUSTER_ROOT ]]; then
    "$@"
else
    as_user user test -x . || die "an ordinary user cannot enter $PWD; open it up, or use --root"
    HOME=$STATE/home/user USER=user LOGNAME=user as_user user "$@"
fi
