#!/bin/bash
# lam.sh PREFIX: build LAM/MPI from Debian's source package, whose binaries have IMPI turned off.
# It takes about six minutes of CPU, so a finished PREFIX is left as it is.
# shellcheck disable=SC2016
set -euo pipefail

prefix=$(realpath -m "$1")
[[ ! -e $prefix/built ]] || exit 0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
umask 022

# With lists of its own, so that the system's sources stay as they are.
mkdir -p lists/partial none
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Identifier: Packages' 'Label: Debian' |
    sort -u >sources.list
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/none"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" source lam
cd lam-7*/
# LAM hands readv a pointer that it never set, which fails one start in four unless it is zero.
CFLAGS='-O2 -std=gnu17 -fpermissive -ftrivial-auto-var-init=zero' CXXFLAGS='-O2 -std=gnu++17 -include string.h' \
    ./configure --prefix="$prefix" --with-impi --without-fc --without-romio --without-mpi2cpp \
    --without-profiling --with-rsh=/bin/false --with-memory-manager=none
make -j"$(nproc)"
make install
touch "$prefix/built"
