#!/bin/bash
# Runs a command as root in another Debian system, which debootstrap makes once in build/systems/.
# The command has this machine's kernel, network and processes, and mounts of its own. Its gcc is
# conda-forge's, as Debian 12 and 13 have no GCC 16.
# shellcheck disable=SC2016
set -euo pipefail
SELF=$(realpath "${BASH_SOURCE[0]}")
SYSTEMS=${SELF%/*/*}/build/systems

usage() {
    cat >&2 <<'END'
Usage: tools/system.sh [OPTION...] SUITE [PACKAGE...] -- COMMAND...

The packages are installed first, and stay. The command sees the caller's directory, and starts there.
  --bind PATH[:TARGET]  let it see another directory too; may be repeated
  --throwaway           forget what the command changes in the system
END
    exit 2
}

# mirror_of LABEL
mirror_of() {
    apt-get indextargets --format '$(REPO_URI)' 'Identifier: Packages' "Label: $1" | sed -n 1p | grep . ||
        { echo "system: apt knows no mirror of $1; run apt-get update" >&2 && return 1; }
}

add_gcc() {
    local prefix=$root/opt/gcc
    micromamba create --yes --prefix "$prefix" --channel conda-forge --override-channels gcc_impl_linux-64=16
    rm "$prefix"/lib/gcc/*/*/specs # which would give every program a run path
    printf '#!/bin/sh\nexec /opt/gcc/bin/x86_64-conda-linux-gnu-gcc --sysroot=/ "$@"\n' |
        install /dev/stdin "$root/usr/local/bin/gcc"
}

bootstrap() {
    local mirror security
    mirror=$(mirror_of Debian)
    security=$(mirror_of Debian-Security)
    rm -rf --one-file-system "$root"
    mkdir -p "$root"/etc/{dpkg/dpkg.cfg.d,apt/apt.conf.d}
    printf '%s\n' force-unsafe-io path-exclude=/usr/share/{doc,info,locale}/\* \
        'path-include=/usr/share/doc/*/examples/*' >"$root/etc/dpkg/dpkg.cfg.d/lean"
    apt-config dump | sed -En '/^Acquire::(Check-|Languages|https?::Proxy)/p' >"$root/etc/apt/apt.conf.d/50outside"
    unshare --mount debootstrap --variant=minbase "$suite" "$root" "$mirror"
    [[ $suite == sid ]] || echo "deb $security $suite-security main" >>"$root/etc/apt/sources.list"
    add_gcc
    # Installing a daemon must not start it.
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
    chmod +x "$root/usr/sbin/policy-rc.d"
    touch "$root.made"
}

has_packages() {
    local states
    states=$(dpkg-query --admindir="$root/var/lib/dpkg" -W -f '${db:Status-Status}\n' "$@" 2>/dev/null) &&
        ! grep -qvx installed <<<"$states"
}

add_packages() {
    local binds=() throwaway=''
    enter env DEBIAN_FRONTEND=noninteractive sh -ec \
        'apt-get update; apt-get install -y --no-install-recommends "$@"; apt-get clean' - "$@"
}

prepare() (
    umask 022
    flock --wait 3600 9
    if [[ ! -e $root.made ]]; then
        echo "system: making $suite in $root" >&2
        logged bootstrap
    fi
    if (($# > 0)) && ! has_packages "$@"; then
        echo "system: installing packages in $suite" >&2
        logged add_packages "$@"
    fi
) 9>"$root.lock"

# A subshell, so that the first failure in a function still ends it.
logged() {
    ("$@") </dev/null &>"$root.log" &
    wait $! || { tail -n 20 "$root.log" >&2 && exit 125; }
}

# In a new mount namespace. The root is the real one there, as nsenter would leave a chroot.
switch_root() {
    local new=$root bind
    if [[ -n $throwaway ]]; then
        mount --mkdir -t tmpfs changes "$root.changes"
        mkdir -m 755 "$root.changes"/{upper,work,root}
        new=$root.changes/root
        mount -t overlay -o "lowerdir=$root,upperdir=$root.changes/upper,workdir=$root.changes/work" root "$new"
    else
        mount --bind "$root" "$new"
    fi
    cp --remove-destination /etc/{hosts,resolv.conf} "$new/etc/"
    for bind in /proc /sys /dev; do mount --rbind "$bind" "$new$bind"; done
    mount -t tmpfs -o mode=755 run "$new/run"
    for bind in "$PWD" "${binds[@]}"; do
        [[ $bind == / ]] || mount --mkdir --bind "${bind%%:*}" "$new${bind#*:}"
    done
    cd "$new"
    pivot_root . mnt
    PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
    umount --lazy /mnt
    cd "$OLDPWD"
    LC_ALL=C.UTF-8 TMPDIR=/tmp exec "$@"
}

enter() {
    exec unshare --mount bash -euc "$(declare -p root throwaway binds && declare -f switch_root)
        switch_root \"\$@\"" system "$@"
}

binds=() packages=() throwaway=''
while [[ ${1:-} == --?* ]]; do
    case $1 in
    --bind) binds+=("${2:?--bind takes a directory}") && shift ;;
    --throwaway) throwaway=1 ;;
    *) usage ;;
    esac
    shift
done
[[ ${1:-} =~ ^[a-z]+$ ]] || usage
suite=$1 root=$SYSTEMS/$1
while shift && [[ ${1:---} != -- ]]; do packages+=("$1"); done
(($# > 1)) || usage
mkdir -p "$SYSTEMS"
prepare "${packages[@]}"
enter "${@:2}"
