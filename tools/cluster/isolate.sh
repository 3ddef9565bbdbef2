# shellcheck shell=bash disable=SC2034
# What makes a host of the cluster: its own cgroups, namespaces and mounts.

STATE=/run/cluster # shared by all hosts: logs, Slurm's state, home directories
PREFIX=/run/rigging
UNSHARE=(unshare --mount --pid --uts --ipc --fork --kill-child)

die() {
    echo "dev cluster: $*" >&2
    exit 125
}

cgroups_are_v2() {
    [[ -f /sys/fs/cgroup/cgroup.controllers ]]
}

# One line for each hierarchy: its mount point, its controllers (or "-"), and our cgroup in it.
hierarchies() {
    awk 'NR == FNR { split($0, part, ":"); split(part[2], names, ",")
                     listed[names[1]] = part[2]; path[names[1]] = part[3]; next }
         $5 !~ "^/sys/fs/cgroup" { next }
         { key = "?"; type = $(NF - 2); split($NF, options, ",") }
         type == "cgroup2" { key = "" }
         type == "cgroup" { for (i in options) if (options[i] in path) key = options[i] }
         key in path { own = path[key]
                       if ($4 != "/" && index(own, $4) == 1) own = substr(own, length($4) + 1)
                       found[key] = $5 " " (key == "" ? "-" : listed[key]) " " $5 own }
         END { for (key in found) print found[key] }' /proc/self/cgroup /proc/self/mountinfo | sort
}

own_cgroups() {
    hierarchies | cut -d ' ' -f 3-
}

# enter_cgroups NAME BASE...: move this shell to a new child of each base.
enter_cgroups() {
    local name=$1 base
    shift
    mkdir "${@/%//$name}"
    for base; do
        if [[ -f $base/cpuset.cpus && ! -f $base/cgroup.controllers ]]; then
            echo "$(<"$base/cpuset.cpus")" >"$base/$name/cpuset.cpus"
            echo "$(<"$base/cpuset.mems")" >"$base/$name/cpuset.mems"
        fi
        echo "$BASHPID" >"$base/$name/cgroup.procs"
    done
    ! cgroups_are_v2 || hand_controllers_down "$1"
}

hand_controllers_down() {
    local controller
    for controller in $(<"$1/cgroup.controllers"); do
        echo "+$controller" >"$1/cgroup.subtree_control" ||
            die "cannot hand the controllers of $1 down, as other processes are in it"
    done
}

# In new namespaces: show only this host's processes and cgroups.
mount_kernel_views() {
    local listed point controllers
    mount -t proc proc /proc
    listed=$(hierarchies)
    umount --recursive --lazy /sys/fs/cgroup
    mount -t sysfs sysfs /sys # UCX looks there for this host's interfaces
    [[ $listed == "/sys/fs/cgroup "* ]] || mount -t tmpfs -o mode=755 cgroups /sys/fs/cgroup
    while read -r point controllers _; do
        if [[ $controllers == - ]]; then
            mount --mkdir -t cgroup2 cgroup2 "$point"
            continue
        fi
        [[ $controllers != name=* ]] || controllers=none,$controllers
        mount --mkdir -t cgroup -o "$controllers" cgroup "$point"
        [[ $controllers != cpu,cpuacct ]] || ln -s cpu,cpuacct /sys/fs/cgroup/cpuacct
        [[ $controllers != cpu,cpuacct ]] || ln -s cpu,cpuacct /sys/fs/cgroup/cpu
    done <<<"$listed"
}

# bind_open FD TARGET: mount an open directory, even one that a later mount has covered.
bind_open() {
    mount --mkdir --no-canonicalize --rbind "/proc/self/fd/$1" "$2"
}

start_munged() {
    mkdir -p /run/munge
    munged --force --log-file="$STATE/log/munged-$1.log" --seed-file=/run/munge/seed
}
