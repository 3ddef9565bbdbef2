#!/bin/busybox sh
# shellcheck shell=dash
# The first process of vm.sh's machine. The kernel's command line gives it $CGROUPS.
set -e
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /host /changes /new
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
find /lib/modules -name '*.ko' | sed 's|.*/||; s|\.ko$||' | xargs modprobe -a
echo 256M >/sys/block/zram0/disksize
mkswap /dev/zram0
swapon /dev/zram0

mount -t 9p -o trans=virtio,msize=512000,cache=loose,ro root /host
mount -t tmpfs changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /new
mount -t 9p -o trans=virtio,msize=512000 caller "/new$(cat /directory)"
for directory in proc sys dev; do mount --bind /$directory /new/$directory; done
mkdir -p /dev/pts /dev/shm
mount -t devpts pts /new/dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
mount -t tmpfs run /new/run
cp /command /new/run/

if [ "$CGROUPS" = v2 ]; then
    mount -t cgroup2 cgroup2 /new/sys/fs/cgroup
    echo +cpu +cpuset +memory +pids >/new/sys/fs/cgroup/cgroup.subtree_control
else
    mount -t tmpfs cgroups /new/sys/fs/cgroup
    for controller in cpuacct cpuset devices freezer memory; do
        mkdir /new/sys/fs/cgroup/$controller
        mount -t cgroup -o $controller cgroup /new/sys/fs/cgroup/$controller
    done
fi

port() {
    echo /dev/"$(basename "$(dirname "$(grep -lx "$1" /sys/class/virtio-ports/*/name)")")"
}

# Namespaces that are made later need the new root to be the real one.
# shellcheck disable=SC2016
exec switch_root /new /bin/bash -c '
    bash /run/command </dev/null > >(cat >"$1") 2> >(cat >"$2")
    echo $? >"$3"
    sleep 0.2
    sync
    busybox poweroff -f' - "$(port out)" "$(port err)" "$(port status)"
