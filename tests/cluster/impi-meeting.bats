#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2034,SC2154
# How clients find each other, and what ends a world.

load impi

PLATES=$STATE/home/user/.rigging/impi

# bats test_tags=sample
@test "jobs meet by name in either order, with no key, and leave nothing behind" {
    unset IMPI_AUTH_KEY
    local first
    for first in 0 1; do
        client "$first" name=Climate,clients=2 -N2 -n3 impi-play barrier say finalize
        eventually test -e "$PLATES/climate"
        [[ $(stat -c %a "$PLATES/climate") == 600 ]]
        client $((1 - first)) 'NAME = climate , clients=2' -N1 -n3 impi-play barrier say finalize
        all_succeed '^rank . of 6, client . of 2: ok$'
        [[ -z $(ls -A "$PLATES") ]]
    done
}

@test "ranks are numbered by client and node, and a program need not join" {
    SLURM_RIGGING_IMPI=name=w,client=0,clients=2 start sbatch --wait -N2 -n2 --output=batch --wrap 'srun printenv IMPI_RANK'
    client 1 name=w,clients=2 -w 'n[3-4]' --ntasks-per-node=2 --distribution=cyclic --contain \
        sh -c 'echo $IMPI_CLIENT $SLURM_PROCID $IMPI_RANK $IMPI_SIZE'
    all_succeed '^1 0 2 6$' '^1 2 3 6$' '^1 1 4 6$' '^1 3 5 6$'
    finish
    [[ $status == 0 && $(sort batch | xargs) == '0 1' ]]
}

@test "it goes with --mpi=auto and heterogeneous steps" {
    client 0 name=w,clients=2,mpi=apart --mpi=auto -N2 -n2 sh -c 'pmi2-play init say finalize && impi-play barrier finalize'
    client 1 name=w,clients=2 -w n3 impi-play barrier say finalize : --mem=1G -w n4 impi-play barrier say finalize
    all_succeed ': ok$'
}

@test "another user's job of the same name is another world" {
    AS=other client 1 name=w,clients=2,timeout=2s impi-play say
    client 0 name=w,clients=2,timeout=2s impi-play say
    ended 0
    expect 1 'IMPI: timed out after 2 s of waiting for client 0\. Start the jobs closer'
    ended 1
    expect 1 'waiting for client 1\.'
    expect_none ': ok'
}

@test "a dead job's leftovers do not block the name, and a stranger does not end it" {
    client 0 name=w,clients=2 true
    eventually test -e "$PLATES/w"
    pkill -KILL -f '^rigging-agent .* root'
    ended 0
    cp -p "$PLATES/w" dead
    client 1 name=w,clients=2 impi-play barrier finalize
    eventually eval '! cmp -s dead "$PLATES/w" && [[ -e $PLATES/w ]]'
    SERVER=$(awk '{ print $1 ":" $2 }' "$PLATES/w") peer turned_away
    client 0 name=w,clients=2 impi-play barrier finalize
    unset 'JOBS[0]'
    all_succeed
    echo garbage | user tee "$PLATES/w"
    client 0 name=w,clients=1 impi-play finalize
    all_succeed
}

@test "srig impi server needs a key unless none is asked for" {
    IMPI_AUTH_KEY='' run srig impi server 2
    expect 2 'there is no key; set IMPI_AUTH_KEY'
    IMPI_AUTH_KEY='' run user srun --impi=server=login:1,client=0 true
    expect '!0' 'there is no key'
    run srig impi server 33
    expect 2 'from 1 to 32'
    unset IMPI_AUTH_KEY
    serve --no-key 2
    client 0 "server=$SERVER,auth=none" impi-play barrier finalize
    IMPI_AUTH_NONE='' client 1 "server=login:${SERVER#*:}" impi-play barrier finalize
    all_succeed
}

@test "the server answers LAM's start-up with the bytes that LAM accepted" {
    need_shared_data impi
    serve 2
    peer startup impi/lam-transcript.txt
    all_succeed
}

@test "the server takes 32 clients, and labels that some leave out" {
    serve 32
    peer crowd
    all_succeed
}

@test "a client that never comes is named to the others" {
    serve --timeout=2s 4
    client 0 "server=$SERVER" true
    client 2 "server=$SERVER" true
    for index in 0 1 2; do
        ended "$index"
        expect 1 'clients 1,3 did not come within 2 s'
    done
}

@test "a wrong key ends the others, unless the right one soon follows" {
    serve 2
    client 0 "server=$SERVER" true
    IMPI_AUTH_KEY=5 client 1 "server=$SERVER" true
    for index in 2 1 0; do
        ended "$index"
        expect 1 'client 1 at [0-9.]+ gave a wrong key'
    done
    JOBS=()
    serve 2
    client 0 "server=$SERVER" true
    peer turned_away
    client 1 "server=$SERVER" true
    all_succeed
}

@test "a taken rank, or another count of clients, ends them all" {
    client 1 name=w,clients=3 true
    client 1 name=w,clients=3 true
    for index in 0 1; do
        ended "$index"
        expect 1 'claims to be client 1, which is taken'
    done
    client 0 name=w,clients=3 true
    eventually test -e "$PLATES/w"
    client 1 name=w,clients=2 true
    ended 3
    expect 1 'the world has 3 clients'
    ended 2
    expect 1 'client 1 at .* failed: the world has 3 clients'
}

@test "a rank that dies ends every job, each of which names it" {
    client 0 name=w,clients=3 -N2 -n2 impi-play barrier with=4 recv=1,1
    client 1 name=w,clients=3 -w n3 -n2 impi-play barrier with=4 recv=1,1
    client 2 name=w,clients=3 -w n4 -n2 impi-play barrier 5:signal=11 sleep=60000
    ended 2
    expect 139 'IMPI: rank 1 on n4 was killed by signal 11 .* without impi_finalize'
    for index in 0 1; do
        ended "$index"
        expect 1 'client 2 at .* failed: .*rank 1 on n4 was killed by signal 11'
    done
}

@test "a cancelled job, a killed relay and a killed srun each end the other job" {
    local way
    for way in 'scancel --name=victim' 'kill -9 $(relay_on n2)' 'pkill -KILL -of "^srun .*victim"'; do
        rm -f mark1
        client 0 name=w,clients=2 -w n1 impi-play barrier mark=1 with=1 recv=1,1
        client 1 name=w,clients=2 -w n2 --job-name=victim impi-play barrier sleep=60000
        eventually test -e mark1
        eval "$way"
        ended 0
        expect 1 'IMPI: .*client 1 '
        ended 1
        expect '!0'
        JOBS=()
    done
}

@test "a job that is cancelled while it waits ends those that wait with it" {
    client 0 name=w,clients=3 true
    eventually test -e "$PLATES/w"
    client 1 name=w,clients=3 --job-name=victim true
    eventually eval '(($(ss -Htni "dport = :$(cut -d " " -f 2 "$PLATES/w")" | grep -c bytes_received) == 2))'
    sleep 0.5 # until it has given its number, it is a stranger, who may come and go
    scancel --name=victim
    ended 0
    expect 1 'client 1 at .* (failed|is gone)'
    ended 1
}

@test "mistakes in --impi are named" {
    run user srun --impi=name=w,client=2,clients=2 true
    expect '!0' 'client=2 is past the last of 2 clients'
    run user srun --impi=name=../w,client=0,clients=2 true
    expect '!0' "'name=../w' is not valid"
    run user srun --impi=name=w,client=0 true
    expect '!0' 'name= needs clients=.*write name=NAME,client=0,clients=2 or server='
    run user srun --impi=name=w,clients=2 true
    expect '!0' 'client= is missing'
    run user srun --impi=name=w,client=0,clients=1,interface=ib9 true
    expect 1 'rank 0 on n1 cannot start: interface ib9 is not up'
    run user srun impi-play
    expect 3 'there is no world; start the program with srun --impi'
}
