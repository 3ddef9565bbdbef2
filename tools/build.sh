# shellcheck shell=bash disable=SC2034
# Sourced by ./dev: the packages that it needs, and the build that clusters run. Keeps off stdout.

BUILD=$TOP/build
OBJECTS=$BUILD/obj${RIGGING_SANITIZE:+-sanitized}
PREFIX=/run/rigging # where a cluster mounts the staged installation

BASE_PACKAGES=(
    autoconf automake clang-22 gcc libc6-dev libtool lowdown make pkg-config
    check libbpf-dev libevent-dev libhwloc-dev libjansson-dev libmunge-dev libpmi0-dev
    libpmi2-0-dev libpmix-dev libslurm-dev libsmartcols-dev uthash-dev
    libcsv-dev libibmad-dev libibumad-dev libinih-dev libmnl-dev libopamgt-dev
    libmpich-dev libopenmpi-dev mpich openmpi-bin
    iproute2 jq munge procps slurm-client slurm-wlm-basic-plugins slurmctld slurmd
)
CLUSTER_TEST_PACKAGES=(
    bats e2fsprogs gfortran graphviz hpcc hwloc-nox netpipe-mpich2 netpipe-openmpi
    python3-mpi4py python3-prometheus-client
)
TEST_PACKAGES=("${CLUSTER_TEST_PACKAGES[@]}" clang-format-22 clang-tidy-22 git man-db mandoc shellcheck)
FUZZ_PACKAGES=(libclang-rt-22-dev llvm-22)
FABRIC_PACKAGES=(ibsim-utils infiniband-diags opensm time)
LAM_PACKAGES=(dpkg-dev g++)
SYSTEM_PACKAGES=(autoconf automake debootstrap libtool pkg-config)
VM_PACKAGES=(busybox-static cpio kmod qemu-system-x86 xz-utils)

# A trap, as gcc's UBSan would report on a stderr that nobody reads. ASan then reports the trap.
# slurmctld loads its plugins again when it is reconfigured, and ASan cannot start twice.
SANITIZERS='-fsanitize=address,undefined -fsanitize-undefined-trap-on-error -Wl,-z,nodelete'

AS_ROOT=()
((EUID == 0)) || AS_ROOT=(sudo --preserve-env)

install_packages() {
    local package missing=() installed
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package; do
        [[ $installed$'\n' == *"installed $package"$'\n'* &&
            $installed$'\n' != *"-installed $package"$'\n'* ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    echo "dev: installing ${missing[*]}" >&2
    quietly "${AS_ROOT[@]}" apt-get update
    quietly "${AS_ROOT[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "${missing[@]}"
}

# Show a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    printf '%s\ndev: failed: %s\n' "$output" "$*" >&2
    return 1
}

# The systems of --on share what this writes, and their own autotools could not bring it up to date.
generate() (
    umask 022
    mkdir -p "$BUILD"
    cd "$TOP" || return
    exec 9>"$BUILD/generate.lock"
    flock --wait 900 9
    [[ -f Makefile.in && -z $(find . -name build -prune -o -newer Makefile.in \
        \( -name configure.ac -o -name Makefile.am -o -name Makefile.inc \) -print) ]] ||
        quietly autoreconf --install
)

# run_on SUITE ARGUMENT...: ./dev in that release of Debian, where build/ is this one's build/on/SUITE.
run_on() {
    local shared=${TOP%/*}/shared binds=(--bind "$TOP" --bind "$BUILD/on/$1:$BUILD")
    install_packages "${SYSTEM_PACKAGES[@]}"
    generate
    mkdir -p "$BUILD/on/$1"
    [[ ! -d $shared ]] || binds+=(--bind "$shared")
    [[ ! -d ${RIGGING_PEERS:-} ]] || binds+=(--bind "$RIGGING_PEERS")
    exec "${AS_ROOT[@]}" "$TOP/tools/system.sh" "${binds[@]}" "$1" -- "$TOP/dev" "${@:2}"
}

build() (
    install_packages "${BASE_PACKAGES[@]}"
    generate
    umask 022
    mkdir -p "$OBJECTS"
    cd "$OBJECTS" || return
    exec 9>"$OBJECTS.lock"
    flock --wait 900 9
    if [[ ! config.status -nt $TOP/tools/build.sh ]]; then
        echo "dev: building" >&2
        quietly ../../configure --prefix="$PREFIX" --localstatedir=/run/cluster --enable-werror \
            ${RIGGING_SANITIZE:+"CC=gcc $SANITIZERS" 'CFLAGS=-O1 -g' --disable-werror}
    fi
    quietly make -j"$(nproc)" stage.stamp
)
