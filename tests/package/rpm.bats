#!/usr/bin/env bats
# shellcheck disable=SC2154
# The spec, as far as Debian's tools can take it. Nothing is installed. Run ./dev package first.
load ../cluster/expect

TOP=$(realpath "$BATS_TEST_DIRNAME/../..")
# shellcheck source=tools/build.sh
source "$TOP/tools/build.sh"

export HOME=$BATS_FILE_TMPDIR

@test "the tarball builds into RPMs that need their Slurm, and keep the helpers unreadable" {
    install_packages rpm
    rpmbuild --nodeps --nocheck --define 'slurm_version 22.05.8' -tb "$TOP"/dist/*.tar.gz
    cd "$HOME"/rpmbuild/RPMS/*/
    run rpm --query --requires --package slurm-rigging-[0-9]*.slurm22.05.8.*.rpm
    expect 0 '^slurm(\(.*\))? = 22\.05\.8$'
    run rpm --query --provides --package slurm-rigging-[0-9]*.rpm
    expect 0 '^libpmgr_collective\.so\.1'
    expect_none 'libpmi'
    run rpm --query --list --verbose --package slurm-rigging-[0-9]*.rpm
    expect 0 '/slurm/mpi_auto\.so$' '/impi/mpich\.so$' '/etc/slurm/rigging\.conf$' '/rigging-fabric\.service$'
    expect_count 3 '^-rwx--x--x .*/rigging-(pmix|relay|topology)$'
}

@test "rpmlint finds no error in the spec" {
    install_packages rpmlint
    tar -xf "$TOP"/dist/*.tar.gz -C "$HOME" --strip-components=1 --wildcards '*/slurm-rigging.spec'
    run rpmlint "$HOME/slurm-rigging.spec"
    expect 0 ' 1 specfiles checked; 0 errors'
}
