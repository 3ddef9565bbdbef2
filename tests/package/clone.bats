#!/usr/bin/env bats
# shellcheck disable=SC2154
# This installs the last commit, and not the working tree.
load system

setup() {
    [[ -e $TOP/.git ]] || skip 'this tree is not a git checkout'
}

@test "a clone installs" {
    git clone --quiet --bare --no-hardlinks "$TOP" "$SHARE/slurm-rigging.git"
    inside apt-get install -y --no-install-recommends git
    inside git clone file:///media/slurm-rigging.git
    rm -r "$SHARE/slurm-rigging.git"
    follow from-source
    HERE=/srv/slurm-rigging follow in-a-git-clone
    installs_from_source
}

@test "from a clone, it runs the main job" {
    runs_the_main_job
}

@test "make uninstall leaves Slurm working, and nothing of the clone's" {
    uninstalls_from_source
}
