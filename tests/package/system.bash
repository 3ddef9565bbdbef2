# shellcheck shell=bash disable=SC2034,SC2154
# The tests of a file run in order, as root, in one throwaway copy of a clean Debian that has Slurm.
# Of this machine's files it sees only $SHARE. Run ./dev package first.

PATIENCE_S=${PATIENCE_S:-60}
load ../cluster/expect

TOP=$(realpath "$BATS_TEST_DIRNAME/../..")
# shellcheck source=tools/build.sh
source "$TOP/tools/build.sh"

SHARE=$BATS_FILE_TMPDIR/share
USERS_HOME=/run/cluster/home/user
SITE_PACKAGES=(iproute2 libmpich12 libopenmpi3 man-db munge procps slurm-client slurmctld slurmd)

# hold NAME COMMAND...: start it in the background, and note which process it ends up waiting in.
hold() {
    "${@:2}" sleep infinity "$$.${#1}" </dev/null &>"$BATS_FILE_TMPDIR/$1.log" 3>&- &
    echo $! >"$BATS_FILE_TMPDIR/$1.keeper"
    eventually pgrep -fx "sleep infinity $$.${#1}" >"$BATS_FILE_TMPDIR/$1.pid" ||
        { cat "$BATS_FILE_TMPDIR/$1.log" && return 1; }
}

is_gone() {
    [[ $(ps -o stat= -p "$1") =~ ^(Z.*)?$ ]]
}

release() {
    local file=$BATS_FILE_TMPDIR/$1
    [[ -e $file.keeper ]] || return 0
    kill "$(<"$file.keeper")" || true
    eventually is_gone "$(<"$file.keeper")"
    rm "$file.keeper"
    [[ ! -s $file.pid ]] || is_gone "$(<"$file.pid")"
}

# within NAME: the words that run a command where that one is held, in /srv or $HERE.
within() {
    local spaces=--all
    # With that, nsenter would fork, and a cluster's keeper would not get its signal.
    [[ $1 != system ]] || spaces=--mount
    printf '%s\n' nsenter "$spaces" --target "$(<"$BATS_FILE_TMPDIR/$1.pid")" env -i --chdir="${HERE:-/srv}" \
        PATH=/usr/local/bin:/usr/sbin:/usr/bin:/run/rigging/lab LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive
}

inside() {
    local words
    mapfile -t words < <(within system)
    "${words[@]}" "$@" 3>&-
}

admin() {
    local words
    mapfile -t words < <(HERE=$USERS_HOME within cluster)
    timeout -k 2 "$PATIENCE_S" "${words[@]}" "$@" 3>&-
}

user() {
    admin HOME="$USERS_HOME" OMPI_MCA_mpi_yield_when_idle=1 setpriv --reuid=user --regid=user --init-groups "$@"
}

setup_file() {
    local suite
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    ((EUID == 0)) || { echo 'these tests need root' && return 1; }
    compgen -G "$TOP/dist/*.deb" >/dev/null || { echo 'run ./dev package first' && return 1; }
    install_packages debootstrap
    build
    mkdir -p "$SHARE/stage$PREFIX"/{lab,lib/slurm}
    cp -r "$TOP/dist" "$TOP/tools/cluster" "$SHARE"
    cp "$BUILD/obj/stage$PREFIX"/lab/{{mpich,openmpi}-{conform,play},pmgr-play} "$SHARE/stage$PREFIX/lab"
    chmod -R a+rX "$SHARE"
    cd / || return
    "$TOP/tools/system.sh" "$suite" "${SITE_PACKAGES[@]}" -- true
    hold system "$TOP/tools/system.sh" --throwaway --bind "$SHARE:/media" "$suite" --
    inside sh -c '! test -e /usr/include/slurm && apt-get -qq update'
}

teardown_file() {
    local result=0
    release cluster || result=1
    release system && return "$result"
}

start_cluster() {
    local words
    release cluster
    mapfile -t words < <(within system)
    hold cluster "${words[@]}" CLUSTER_INSTALLED=1 CLUSTER_STAGE=/media/stage /media/cluster/start.sh -N2 --root --
}

# recipe HEADING [NUMBER]: the commands beneath a heading of docs/admins.md, or only one block of them.
recipe() {
    awk -v place="#$1" -f "$TOP/docs/man/part.awk" "$TOP/docs/admins.md" |
        awk -v wanted="${2:-}" '/^```/ { block += is_code = !is_code; next }
                                is_code && (wanted == "" || block == wanted)' | grep .
}

follow() {
    local commands
    commands=$(recipe "$@")
    inside bash -exc "$commands"
}

# Every file, any directory of ours, and what Slurm's configuration says.
inventory() {
    inside find / -xdev -regextype egrep \
        -regex '/(srv|tmp|var/(cache|log|lib/(apt|dpkg)))' -prune -o \( ! -type d -o -name '*rigging*' \) -print | sort
    inside sh -c 'find /etc/slurm -type f -exec cksum {} +' | sort
}

take_inventory() {
    inventory >"$BATS_FILE_TMPDIR/inventory"
}

nothing_is_left() {
    diff "$BATS_FILE_TMPDIR/inventory" <(inventory)
}

# is_installed PREFIX
is_installed() {
    run inside sh -c "cd $1/libexec/slurm-rigging && stat -c '%a %U %n' *"
    expect 0 '^755 root rigging-warden$'
    expect_count 3 '^711 root rigging-(pmix|relay|topology)$'
    run inside man --where srig slurm-rigging rigging.conf rigging-fabric.conf rigging_impi
    expect 0
    inside test -f "$1/share/bash-completion/completions/srig.bash"
    run inside find /etc/systemd /lib/systemd /usr/local -name rigging-fabric.service
    [[ $output == */lib/systemd/system/rigging-fabric.service && $output != */etc/* ]]
}

ranks_are_running() {
    [[ $(user srig ps "$1" 2>&1 | grep -c sleep) == 2 ]]
}

runs_the_main_job() {
    local mpi job
    inside test ! -e "$TOP" -a ! -e /srv/slurm-rigging
    start_cluster
    run admin bash -ec "$(recipe checking)"
    expect 0 '^programs +ok' '^events +ok' '\bauto$' '\bpmgr$' PEAK-PROCS

    run user srun --contain=procs=4 sh -c 'for i in 1 2 3 4 5 6; do sleep 20 & done; wait'
    expect 137 'rigging: rank 0 on n[12]: killed at procs=4'
    for mpi in mpich openmpi; do
        run user srun --contain=mem=1G --mpi=auto -N2 -n4 "$mpi-play" init sum say settle finalize
        expect 0
        expect_count 4 'rank [0-3] of 4: ok$'
    done
    run user srun --mpi=pmgr -N2 -n4 pmgr-play open allreduce close say
    expect 0
    expect_count 4 'rank [0-3] of 4: ok$'

    job=$(user sbatch --parsable -N2 --wrap 'srun --contain sleep 300')
    eventually ranks_are_running "$job"
    run user srig kill --exit-code=0 "$job"
    expect 0

    local join=(srun --mem=1G --mpi=auto -N1 -n2)
    user "${join[@]}" --impi=name=w,client=0,clients=2 mpich-conform sum &>"$BATS_TEST_TMPDIR/first" &
    run user "${join[@]}" --impi=name=w,client=1,clients=2 openmpi-conform sum
    expect 0 '^Open MPI rank 3: client 1 of 2, .* sum 6$'
    wait $!
    grep '^MPICH rank 1: client 0 of 2, .* sum 6$' "$BATS_TEST_TMPDIR/first"
}

builds_on_the_libraries() {
    printf '%s\n' '#include <pmgr_collective_client.h>' '#include <rigging_impi.h>' \
        'int main(void) { return pmgr_init(0, 0, 0, 0, 0) || impi_rank() >= 0; }' >"$SHARE/linked.c"
    inside sh -ec 'cc -o /tmp/linked /media/linked.c $(pkg-config --cflags --libs pmgr_collective rigging_impi)
                   /tmp/linked'
}

runs_plain_jobs() {
    run user srun --quiet -N2 hostname
    [[ $status == 0 && $(sort <<<"$output") == $'n1\nn2' ]] || fail_showing_output 'expected both nodes'
    user sbatch --wait -N2 --wrap 'srun true'
    run user srun --contain-report true
    expect '!0' 'unrecognized option'
}

# On the daemons that ran with the plugin, and then on new ones.
slurm_still_works() {
    runs_plain_jobs
    start_cluster
    runs_plain_jobs
    release cluster
}

# These two take the tree /srv/slurm-rigging out of the system's sight, and bring it back.
installs_from_source() {
    take_inventory
    HERE=/srv/slurm-rigging follow building
    inside tar -c --remove-files slurm-rigging >"$BATS_FILE_TMPDIR/tree.tar"
    is_installed /usr/local
    builds_on_the_libraries
}

uninstalls_from_source() {
    inside tar -x <"$BATS_FILE_TMPDIR/tree.tar"
    HERE=/srv/slurm-rigging follow a-build-from-source 1
    slurm_still_works
    follow a-build-from-source 2
    nothing_is_left
}
