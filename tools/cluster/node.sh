#!/bin/bash
# node.sh INDEX ADDRESS: a compute node's first process.
set -euo pipefail
# shellcheck source=tools/cluster/isolate.sh
source "$(dirname "${BASH_SOURCE[0]}")/isolate.sh"

# Its process id as the login node sees it, for nsenter.
read -r pid _ </proc/self/stat
echo "$pid" >"$STATE/nodes/n$1"

mount_kernel_views
exec 3<"$STATE" 4<"$PREFIX" 5<.
mount -t tmpfs -o mode=755 run /run
mount -t tmpfs tmp /tmp
mount -t tmpfs shm /dev/shm
bind_open 3 "$STATE"
bind_open 4 "$PREFIX"
# The caller's directory is shared, wherever it is.
[[ -d $PWD ]] || bind_open 5 "$PWD"
exec 3<&- 4<&- 5<&-
cd /

hostname "$CLUSTER_HOSTS$1"
ip -batch - <<EOF
link set lo up
address add $2 dev eth0 ${CLUSTER_IPV6:+nodad}
link set eth0 up
EOF
if cgroups_are_v2; then
    enter_cgroups init.scope /sys/fs/cgroup
    # slurmstepd leaves a job for the top cgroup, which takes a process only if it is the machine's.
    mount --bind /sys/fs/cgroup/{init.scope/,}cgroup.procs
    mkdir /sys/fs/cgroup/system.slice
    hand_controllers_down /sys/fs/cgroup/system.slice
fi
start_munged "n$1"
mkdir /run/slurmd
mkfifo /run/restart-slurmd

# A test that kills slurmd writes a line to the pipe. Meanwhile, orphans are collected.
while true; do
    slurmd -D -N "n$1" &
    head -n 1 /run/restart-slurmd >/dev/null &
    wait $!
done
