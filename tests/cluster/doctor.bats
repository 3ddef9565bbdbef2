#!/usr/bin/env bats
# srig doctor. Each fault is made in mounts that only the doctor sees.
load helpers

# doctor SET-UP [ARGUMENT...]: on a copy of the installation, as the build may be a user's.
doctor() {
    run unshare --mount bash -ec '
        mkdir -p copy && mount -t tmpfs -o mode=755 copy copy
        cp -r --preserve=mode /run/rigging/{bin,lib,libexec} copy && mount --move copy /run/rigging
        eval "$1"; exec srig doctor "${@:2}"' - "$@"
}

# fails CHECK DETAIL REMEDY: and no other check does.
fails() {
    expect 1 "^$1 +FAILED +.*$2" "^ +remedy: +.*$3"
    expect_count 1 FAILED
}

# bats test_tags=cgroups
@test "the doctor passes a good host, and changes nothing" {
    doctor : --json
    [[ $status == 0 && $(jq -c '[.checks[] | .result] | unique' <<<"$output") == '["ok"]' ]]
    [[ $(jq -r '[.checks[].check] | join(" ")' <<<"$output") == \
        'slurm plugstack mpi-types programs munge sockets cgroups events fabric' ]]
}

@test "the doctor, for a user on a compute node" {
    run user srun srig doctor
    expect "$status" '^events +skipped +only root' '^munge +ok' '^plugstack +ok' '^cgroups +ok'
}

@test "the doctor finds what is wrong on Slurm's side" {
    doctor 'mount --bind /dev/null /etc/slurm/plugstack.conf'
    fails plugstack 'does not load rigging.so' "Add 'required /run/rigging/lib/slurm/rigging.so'"
    doctor 'sed "/^PluginDir/s/:.*//" /etc/slurm/slurm.conf >slurm.conf; export SLURM_CONF=$PWD/slurm.conf
        cp /etc/slurm/plugstack.conf .'
    fails mpi-types 'lacks --mpi=auto' 'Add /run/rigging/lib/slurm to PluginDir'
    doctor 'printf "#!/bin/sh\necho slurm 21.08.8\n" >scontrol; chmod +x scontrol; PATH=$PWD:$PATH'
    fails slurm 'slurm 21.08.8, but we were built for 2' 'Build slurm-rigging again'
    site_arguments munge-socket=/run/none
    doctor :
    fails munge '/run/none' 'Start munged'
    site_arguments fanout=1
    doctor :
    fails plugstack "'fanout=1'.* a number from 2 to 256" 'Mend plugstack.conf'
}

@test "the doctor finds what is wrong with the host" {
    local programs=/run/rigging/libexec/slurm-rigging
    doctor "rm $programs/rigging-agent"
    fails programs 'rigging-agent is missing' 'Install slurm-rigging again'
    doctor "chmod a+r $programs/rigging-relay"
    fails programs 'rigging-relay is readable' "chmod go-r $programs/rigging-relay"
    doctor "chown user $programs"
    fails programs "others than root can change $programs\$" "chown root $programs"
    doctor 'exec setpriv --bounding-set=-bpf,-sys_admin,-perfmon srig doctor'
    expect 1 '^events +FAILED +cannot load BPF programs' '^ +remedy: +Boot Linux 5.19'
    if [[ -d /sys/fs/cgroup/memory ]]; then
        doctor 'umount /sys/fs/cgroup/memory'
        fails cgroups 'neither version has the memory controller' 'cgroup_enable=memory'
    fi
}
