#!/usr/bin/env bats
# Each protocol's features under --mpi=auto, through small clients.
load helpers
load auto

@test "PMI-1, line by line" {
    talk 'ask "cmd=init pmi_version=1 pmi_subversion=1"' 'ask cmd=get_maxes; ask cmd=get_appnum; ask cmd=get_universe_size' \
        'ask cmd=get_my_kvsname; space=kvsname=${reply##*=}' \
        'ask "cmd=put $space key=k$PMI_RANK value=a=b c;$PMI_RANK"' \
        'ask "cmd=publish_name service=s$PMI_RANK port=p$PMI_RANK"; ask cmd=barrier_in' \
        'ask "cmd=get $space key=k3"; ask "cmd=get $space key=absent"; ask "cmd=get $space key=PMI_process_mapping"' \
        'ask "cmd=lookup_name service=s2"; ask "cmd=lookup_name service=absent"; ask cmd=barrier_in' \
        'ask "cmd=unpublish_name service=s$PMI_RANK"; ask cmd=finalize'
    run auto -N2 --ntasks-per-node=2 ./talk
    expect 0
    for reply in 'response_to_init rc=0 pmi_version=1 pmi_subversion=1' 'maxes .*vallen_max=16384' 'appnum rc=0 appnum=0' \
        'universe_size rc=0 size=4' 'get_result rc=0 msg=success value=a=b c;3' 'get_result rc=-1 .*' \
        'get_result .*value=\(vector,\(0,2,2\)\)' 'lookup_result rc=0 port=p2' 'lookup_result rc=-1 .*' \
        'unpublish_result rc=0' 'finalize_ack rc=0'; do
        expect_count 4 "^cmd=$reply\$"
    done
}

@test "PMI-2, with our library and with Slurm's" {
    site_arguments fanout=2
    for library in '' "$SLURMS_PMI2"; do
        run auto -N4 --ntasks-per-node=3 --distribution=cyclic env LD_PRELOAD="$library" \
            pmi2-play init exchange=100 oddities ring attributes names finalize say
        expect_world 12
        expect 0 '^mapping \(vector,\(0,4,1\)\) universe 12$' '^ring 0 of 12: 11 0 4$' '^ring 3 of 12: 8 1 5$' '^ring 11 of 12: 7 11 0$'
    done
}

@test "a program linked with Slurm's libraries gets ours, which also run alone and under Slurm's pmi2" {
    LD_LIBRARY_PATH=/own run auto -n1 sh -c 'echo $LD_LIBRARY_PATH; ldd $(which pmi1-tour) $(which pmi2-play)'
    expect 0 '/slurm-rigging/pmi:/own$' 'libpmi.so.0 => /run/rigging' 'libpmi2.so.0 => /run/rigging'
    run auto -N3 -n7 pmi1-tour
    expect_world 7
    export LD_LIBRARY_PATH=/run/rigging/lib/slurm-rigging/pmi
    run user pmi1-tour
    expect_world 1
    run user srun --mpi=pmi2 -N2 -n4 pmi2-play init exchange finalize say
    expect_world 4
    run user srun --mpi=none -n2 pmi2-play init say
    expect '!0' 'this step offers no PMI'
}

@test "PMIx: fences with and without data, direct modex, pairs, groups and names" {
    site_arguments fanout=2
    run auto -N4 --ntasks-per-node=2 pmix-play init put fence fetch fence exchange pairs group names=1 say finalize
    expect_world 8
    run auto -N1 -n4 pmix-play init exchange pairs names say finalize
    expect_world 4
}

@test "PMIx data can be fetched after its owner has exited" {
    run auto -N3 -n3 pmix-play init 1:sleep=200 put 2:fetch 0:sleep=700 0:fetch say finalize
    expect_world 3
}

@test "only a job that speaks PMIx pays for it" {
    start srun --mpi=auto -N2 pmi2-play init exchange say sleep=500 finalize
    eventually has_printed ok 2
    run ! pgrep 'rigging-(pmix|topo)'
    [[ -z $(on_node n1 ls /dev/shm) ]]
    finish
    expect_world 2
}

@test "a rank runs programs of every protocol in turn" {
    run auto -N2 -n4 sh -ec 'for _ in 1 2; do pmgr-play open allgather=4 close say
        pmi2-play init exchange finalize say; pmix-play init exchange say finalize; done'
    expect 0
    expect_count 24 ' of 4: ok$'
}

@test "another user cannot speak PMIx for a rank" {
    start srun --mpi=auto -n2 sh -c 'test $PMIX_RANK = 0 || { env | grep ^PMIX_ >variables; echo up
        until test -e go; do sleep 0.05; done; }; exec pmix-play init exchange say finalize'
    eventually has_printed '^up'
    local port
    port=$(sed -n 's/^PMIX_SERVER_URI4=.*://p' variables)
    # It is hung up on before it has said anything, so no user id that it might state is believed.
    run on_node n1 setpriv --reuid=other --regid=other --clear-groups timeout 5 bash -c "exec 4<>/dev/tcp/127.0.0.1/$port; cat <&4"
    expect 0
    [[ $(on_node n1 stat -c %U "/proc/$(on_node n1 pgrep -x rigging-pmix)/mem") == root ]] # untraceable
    touch go
    finish
    expect_world 2
}

@test "--mpi-timing names the slow phase and node" {
    run auto --mpi-timing -N3 -n3 pmi2-play 1:sleep=700 init exchange finalize
    expect 0 '^PHASE +MEDIAN-MS +SLOWEST-MS +ON' '^load +[0-9]+ +[6-9][0-9]{2} +n2 ' '^total '
}
