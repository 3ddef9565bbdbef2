# shellcheck shell=bash
# Writes the cluster's /etc, which is a private overlay. Host 0 is the login node.

host_address() {
    if [[ -n $CLUSTER_IPV6 ]]; then echo "fd77::$(($1 + 1))"; else echo "10.77.0.$(($1 + 1))"; fi
}

interface_address() {
    if [[ -n $CLUSTER_IPV6 ]]; then echo "$(host_address "$1")/64"; else echo "$(host_address "$1")/24"; fi
}

configure_hosts() {
    local index
    rm -f /etc/hosts /etc/nsswitch.conf
    {
        printf '127.0.0.1 localhost\n::1 localhost\n%s login\n' "$(host_address 0)"
        for ((index = 1; index <= CLUSTER_NODES; index++)); do
            echo "$(host_address "$index") $CLUSTER_HOSTS$index"
        done
    } >/etc/hosts
    printf '%s: files\n' passwd group hosts >/etc/nsswitch.conf
}

# add_user NAME UID GID
add_user() {
    sed -i "/^$1:/d; /^[^:]*:[^:]*:$2:/d" /etc/passwd
    echo "$1:x:$2:$3::$STATE/home/$1:/bin/bash" >>/etc/passwd
    getent group "$3" >/dev/null || echo "$1:x:$3:" >>/etc/group
    install -d -o "$2" -g "$3" "$STATE/home/$1"
}

# "user" has the ids of the caller, or of the directory's owner, unless that is root.
configure_users() {
    local uid=${SUDO_UID:-0} gid=${SUDO_GID:-0}
    ((uid != 0)) || read -r uid gid < <(stat -c '%u %g' .)
    ((uid != 0)) || uid=60001 gid=60001
    add_user user "$uid" "$gid"
    add_user other 60002 60002
}

configure_slurm() {
    local nodes="[1-$CLUSTER_NODES]" own_plugins
    own_plugins=$(echo /usr/lib/*/slurm-wlm)
    cat >/etc/slurm/slurm.conf <<EOF
ClusterName=rigging
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=$STATE/slurmctld
SlurmdSpoolDir=/run/slurmd
PluginDir=$own_plugins:$PREFIX/lib/slurm
MailProg=/bin/true
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerNode=4096
SchedulerParameters=bf_interval=1,batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
${CLUSTER_IPV6:+CommunicationParameters=EnableIPv6,DisableIPv4}
NodeName=n$nodes NodeHostname=$CLUSTER_HOSTS$nodes CPUs=128 RealMemory=16384
PartitionName=all Nodes=ALL Default=YES
$CLUSTER_CONF
EOF
    {
        echo ConstrainRAMSpace=yes
        echo ConstrainSwapSpace=yes
        if cgroups_are_v2; then
            printf 'CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\n'
        else
            echo CgroupPlugin=cgroup/v1
        fi
    } >/etc/slurm/cgroup.conf
    [[ -n ${CLUSTER_INSTALLED:-} ]] || cp "$PREFIX/share/slurm-rigging/plugstack.conf" /etc/slurm/
}

# Helpers have no environment, so the options come in a library that every process loads. A report
# fails the test that it came in. Slurm's commands get ASan's heap too, as our plugins use it; but
# not slurmstepd, whose tasks would inherit its locks from other threads, and hang.
configure_sanitizers() {
    local program options="log_path=$STATE/sanitizer/report:detect_leaks=0:verify_asan_link_order=0"
    mkdir -m 1777 "$STATE/sanitizer"
    # ibsim's library reads past a buffer of its own.
    echo "const char *__asan_default_options(void) { return \"$options:handle_sigill=1:handle_segv=0\"; }
        const char *__asan_default_suppressions(void) { return \"interceptor_via_lib:libumad2sim.so\"; }" |
        cc -shared -fPIC -x c -o "$STATE/tools/options.so" -
    echo "$STATE/tools/options.so" >/etc/ld.so.preload
    for program in /usr/bin/{srun,sbatch,salloc}; do
        patchelf --add-needed "$("$CC" -print-file-name=libasan.so)" --output "$STATE/tools/${program##*/}" "$program"
        chmod +x "$STATE/tools/${program##*/}"
        mount --bind "$STATE/tools/${program##*/}" "$program"
    done
}

configure_cluster() {
    configure_hosts
    configure_users
    configure_slurm
    # Debian's Open MPI 6 comes set up for one machine.
    [[ ! -d /etc/openmpi ]] || sed -i /^btl_tcp_if_include/d /etc/openmpi/openmpi-mca-params.conf
    mkdir -p /etc/munge
    mungekey --create --force
    echo "$PREFIX/lib" >/etc/ld.so.conf.d/00-rigging.conf
    mount -t tmpfs ldconfig /var/cache/ldconfig
    ldconfig -X
    [[ -z ${RIGGING_SANITIZE:-} ]] || configure_sanitizers
}
