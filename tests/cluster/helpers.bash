# shellcheck shell=bash disable=SC2034,SC2154
# Cluster tests run as root on the login node of ./dev cluster, and start jobs as "user".

load ../cluster/expect

STATE=/run/cluster
SHARED_DATA=$BATS_TEST_DIRNAME/../../../shared/data

setup() {
    WORK=$(mktemp -d "$STATE/work.XXXXXX")
    chmod 777 "$WORK"
    cd "$WORK" || return
    cp /etc/slurm/plugstack.conf "$WORK/.plugstack.conf"
    UNDO=()
}

# Every test ends by showing that the cluster is as it was.
teardown() {
    local undo
    for undo in "${UNDO[@]}" "${LAST_UNDO:-}"; do eval "$undo"; done
    cp "$WORK/.plugstack.conf" /etc/slurm/plugstack.conf
    cd / && rm -rf "$WORK"
    if ! eventually is_clean_but_for_mpis; then
        leftovers
        scancel --partition=all
        find /sys/fs/cgroup -depth -type d \( -path '*/job_*' -o -path '*/step_*' -o -name 'rigging.*' \) -delete
        xargs -I {} find /proc/{}/root/dev/shm -mindepth 1 -delete < <(cat "$STATE"/nodes/*)
        rm -f "$STATE"/sanitizer/*
        return 1
    fi
}

leftovers() {
    squeue --noheader
    sinfo --noheader --format='%N %t %E' | grep -v ' idle '
    pgrep -a -u user,other
    pgrep -a -f '^(rigging-|slurmstepd: )'
    find /sys/fs/cgroup \( -name 'job_*' -o -name 'step_*' -o -name 'rigging.*' \) -prune
    cat "$STATE"/sanitizer/*
    # shellcheck disable=SC2046
    # If the tests themselves are beneath /tmp, the nodes have the way to them.
    find $(sed 's|.*|/proc/&/root/tmp /proc/&/root/dev/shm|' "$STATE"/nodes/*) -mindepth 1 -maxdepth 1 \
        ! -name "$(cut -d / -f 3 <<<"$BATS_TEST_DIRNAME")"
}

cluster_is_clean() {
    [[ -z $(leftovers 2>/dev/null) ]]
}

# An MPI that is killed as it starts has no chance to remove its own files, under any launcher.
is_clean_but_for_mpis() {
    xargs -I {} find /proc/{}/root/dev/shm -maxdepth 1 \( -name 'ucx_shm_*' -o -name 'mpich_*' \) -delete \
        < <(cat "$STATE"/nodes/*)
    cluster_is_clean
}

as() {
    HOME=$STATE/home/$1 timeout -k 2 $((2 * PATIENCE_S)) \
        setpriv --reuid="$1" --regid="$(id -g "$1")" --init-groups "${@:2}" 3>&-
}

user() {
    as user "$@"
}

node_pid() {
    cat "$STATE/nodes/$1"
}

on_node() {
    nsenter --all --target "$(node_pid "$1")" "${@:2}" 3>&-
}

# pids_on NODE PGREP-ARGUMENT...: as the login node sees them.
pids_on() {
    pgrep --ns "$(node_pid "$1")" --nslist pid "${@:2}"
}

site_arguments() {
    sed -i "/^required/s|\$| $*|" /etc/slurm/plugstack.conf
}

# Use a changed plugstack.conf, or another file, on one node only.
cover_on_node() {
    on_node "$1" mount --bind "$2" "$3"
    UNDO+=("on_node $1 umount $3")
}

# Run a command as the user in the background. finish then stands in for bats's run.
start() {
    : >started.out # now, or what an earlier one printed could be read
    user "$@" >started.out 2>&1 &
    STARTED=$!
}

finish() {
    status=0
    wait "$STARTED" || status=$?
    output=$(<started.out)
}

has_printed() {
    (($(grep -c -- "$1" started.out) >= ${2:-1}))
}

# Bring shared data to where the user and the nodes can read it.
need_shared_data() {
    [[ -d $SHARED_DATA/$1 ]] || skip "no $1 data beside the repository"
    cp -r "$SHARED_DATA/$1" .
    chmod -R a+rX "$1"
}

# need_peer NAME: a build of someone else's code, in $RIGGING_PEERS/NAME.
need_peer() {
    [[ -d ${RIGGING_PEERS:-/nonexistent}/$1 ]] || skip "needs --full, and \$RIGGING_PEERS/$1"
    cp -r "$RIGGING_PEERS/$1" .
    chmod -R a+rX "$1"
}
