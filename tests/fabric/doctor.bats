#!/usr/bin/env bats
# srig doctor, on a host with an adapter.

load fabric

@test "the doctor opens each active port, and says why it cannot" {
    host_tree n9 | sed s/mlx5_0/ibsim0/g | plant sys
    configure "sysfs = $PWD/sys"
    run ibsim-run /run/rigging/bin/srig doctor
    expect "$status" '^fabric +ok +can query ibsim0/1$'
    run srig doctor
    expect 1 '^fabric +FAILED +cannot open an InfiniBand port of ibsim0.* ib_umad loaded'
    install -m 644 /dev/null key
    configure "m_key_file = $PWD/key"
    run ibsim-run /run/rigging/bin/srig doctor
    expect 1 "^fabric +FAILED .*$PWD/key"
    configure 'colour = blue'
    run srig doctor
    expect 1 '^fabric +FAILED .*colour' 'remedy: +Mend /etc/slurm/rigging-fabric.conf'
}
