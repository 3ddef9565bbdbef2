#!/usr/bin/env bats
load system

@test "the tarball installs, without autotools" {
    follow from-source
    inside sh -ec 'tar -xf /media/dist/*.tar.gz; mv slurm-rigging-* slurm-rigging'
    inside sh -c 'for tool in autoconf automake; do ln -s /bin/false /usr/local/bin/$tool; done'
    installs_from_source
}

@test "from the tarball, it runs the main job" {
    runs_the_main_job
}

@test "make uninstall leaves Slurm working, and nothing of the tarball's" {
    uninstalls_from_source
}
