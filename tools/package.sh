#!/bin/bash
# ./dev package, from the top of the tree: the source tarball, and Debian packages built from it.
set -euo pipefail
TOP=$PWD
# shellcheck source=tools/build.sh
source tools/build.sh

(($# == 0)) || { echo "dev package: unknown option $1" >&2 && exit 2; }
install_packages "${BASE_PACKAGES[@]}" build-essential debhelper lintian pkgconf
umask 022
work=$BUILD/package
rm -rf "$work" dist
mkdir -p "$work/tarball"
cd "$work/tarball"

echo "dev: making the tarball" >&2
generate
quietly "$TOP/configure"
quietly make dist
tarball=$(echo "$PWD"/slurm-rigging-*.tar.gz)

echo "dev: making the packages" >&2
tar -xf "$tarball" -C "$work"
source=$work/slurm-rigging-$(dpkg-parsechangelog -l "$TOP/debian/changelog" -S Version)
[[ -d $source ]] || { echo "dev package: debian/changelog lacks the version in configure.ac" >&2 && exit 1; }
cd "$source"
# Debian 12 and 13 have no package of GCC 16, so configure is left to find it.
quietly dpkg-buildpackage --no-sign --build-profiles=pkg.slurm-rigging.own-gcc
lintian --allow-root --fail-on error,warning "$work"/*.changes >&2

mkdir "$TOP/dist"
cp "$tarball" "$work"/*.deb "$TOP/dist"
cd "$TOP"
ls dist/*
