#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2054,SC2154
# Messages, flow control and the wire.

load impi
load lam

@test "seeded random traffic among two jobs and three" {
    client 0 name=w,clients=2 -N3 -n5 impi-play traffic=1,60 say finalize
    client 1 name=w,clients=2,interface=eth0 -N2 -n4 impi-play traffic=1,60 say finalize
    all_succeed 'of 9, .*: ok$'
    local index
    for index in 0 1 2; do
        client "$index" name=w,clients=3,packet=3K,ackmark=1,hiwater=2,memory=1M -N2 -n2 impi-play traffic=2,25 say finalize
    done
    all_succeed 'of 6, .*: ok$'
}

@test "a two-way flood does not deadlock" {
    client 0 name=w,clients=2 -w n1 -n2 impi-play send=20000,8 send=300,60000 recv=20000,8 recv=300,60000 finalize
    client 1 name=w,clients=2 -w n2 -n2 impi-play send=20000,8 send=300,60000 recv=20000,8 recv=300,60000 finalize
    all_succeed
}

kilobytes() {
    awk -v field="$2:" '$1 == field { print $2 }' "/proc/$1/status"
}

@test "a slow receiver slows its senders, within the relay's bound, and holds up no other pair" {
    client 0 name=w,clients=2,memory=16M -w n1 -n4 impi-play ^0:with=4 ^0:send=4000,50000 ^0:mark=2 \
        0:with=4 0:isend=900,50000 0:with=5 0:send=2000,50000 0:mark=1 0:wait finalize
    client 1 name=w,clients=2,memory=16M -w n2 -n2 impi-play 5:with=0 5:recv=2000,50000 await=3 4:with=0 4:recv=900,50000 \
        4:with=1 4:recv=4000,50000 4:with=2 4:recv=4000,50000 4:with=3 4:recv=4000,50000 finalize
    eventually test -e mark1
    sleep 0.5
    [[ ! -e mark2 ]]
    (($(kilobytes "$(relay_on n1)" VmHWM) < 16384 && $(kilobytes "$(relay_on n2)" VmHWM) < 16384))
    shared=$(find /proc/"$(relay_on n2)"/map_files -lname '/memfd:*' -exec du -ckL {} + | tail -n 1 | cut -f 1)
    ((shared > 0 && shared < 16384))
    touch mark3
    all_succeed
}

@test "a long message streams through a small relay" {
    client 0 name=w,clients=2,memory=1M -w n1 impi-play with=1 send=50,2000000 mark=1 await=2 finalize
    client 1 name=w,clients=2,memory=1M -w n2 impi-play with=0 recv=50,2000000 finalize
    eventually test -e mark1
    (($(kilobytes "$(relay_on n2)" RssShmem) < 1024))
    touch mark2
    all_succeed
}

@test "synchronous sends, probes and cancels" {
    local steps=(
        0:with=1 1:with=0
        0:issend=7,10 barrier 0:test=0 1:iprobe=7,1 1:iprobe=8,0 barrier 1:recv=1,10 0:wait
        0:issend=7,200000 0:cancel 0:isend=1,5 0:cancel 0:wait=2 barrier 1:iprobe=7,0
        1:irecv=9,5 1:cancel 1:wait=1 barrier
        0:isend=1,5 1:recv=1,5 barrier 0:cancel 0:wait=0 say finalize
    )
    client 0 name=w,clients=2 impi-play "${steps[@]}"
    client 1 name=w,clients=2 impi-play "${steps[@]}"
    all_succeed ': ok$'
}

@test "a buffer that is too small, and a partner that has gone, are errors and not hangs" {
    client 0 name=w,clients=2 impi-play with=1 send=1,300000 finalize
    client 1 name=w,clients=2 impi-play with=0 recv=1,100000
    ended 1
    expect 3 'a message of 300000 bytes from rank 0 does not fit a buffer of 100000'
    ended 0
    JOBS=()
    client 0 name=w,clients=2 true
    client 1 name=w,clients=2 impi-play show=1
    ended 1
    expect 3 'every other rank has finished'
    ended 0
    JOBS=()
    client 0 name=w,clients=2 sh -c 'until [ -e mark1 ]; do sleep 0.05; done; sleep 0.2'
    client 1 name=w,clients=2 impi-play send=1,1 mark=1 finalize
    ended 0
    expect 1 'was sent a message, but exited without joining'
    ended 1
}

@test "LAM's own packets are understood" {
    need_shared_data impi
    serve 2
    client 1 "server=$SERVER" impi-play show=9 finalize
    peer replay impi/lam-transcript.txt
    ended 1
    expect 0 '^from 0 tag 1: 4 bytes, 04 to 01$' '^from 0 tag 0: 8 bytes, 00 to 3f$' '^from 0 tag 3: 150000 bytes, ab to ab$'
    ended 0
    expect 0
}

@test "on the wire: windows for each pair, and cancel" {
    serve 2
    client 1 "server=$SERVER" impi-play with=0 isend=11,8 with=1 send=2,8 wait with=0 recv=1,0 finalize
    peer windows
    all_succeed
    serve 2
    client 1 "server=$SERVER" impi-play with=0 recv=1,0 finalize
    peer cancel
    all_succeed
}

@test "a host that does not read holds up no other, and acknowledgements overtake its data" {
    serve 2
    client 1 "server=$SERVER,hiwater=65536,memory=256M" -N2 -n2 impi-play 2:with=0 2:send=300,60000 \
        2:with=3 2:send=100,60000 3:with=2 3:recv=100,60000 3:mark=1 finalize
    peer deaf 300
    all_succeed
}

@test "bad packets are refused, with their sender's name" {
    impatient_nodes
    local flaw flaws=(
        'oversized:longer than was agreed' 'negative:longer than was agreed' 'type:its type is unknown'
        'sender:its sender is not a process of that host' 'addressee:not for a process of this host'
        'orphan:continues no message' 'answer:answers nothing' 'flood:more than hiwater allows'
        'cut:in the middle of a packet' 'stall:it is cut off' 'gone:before it finished'
    )
    for flaw in "${flaws[@]}"; do
        serve 2
        if [[ $flaw == flood* ]]; then set -- sleep=60000; else set -- with=0 recv=1,1; fi
        client 1 "server=$SERVER" impi-play "$@"
        peer bad "${flaw%%:*}"
        ended 1
        expect '!0' "IMPI: .*client 0" "${flaw#*:}"
        ended 0
        JOBS=()
    done
}

@test "only expected hosts are let in, and ours must prove themselves" {
    serve 2
    client 0 "server=$SERVER" -N2 -n2 true
    peer impostor
    all_succeed
}

@test "traffic survives a link with loss" {
    tc qdisc add dev n2 root netem loss 2% 2>/dev/null ||
        tc qdisc add dev n2 root tbf rate 400mbit burst 70k limit 70k || skip 'this kernel cannot drop packets'
    UNDO+=('tc qdisc delete dev n2 root')
    client 0 name=w,clients=2 -w n1,n3 -n2 impi-play traffic=3,80 finalize
    client 1 name=w,clients=2 -w n2 -n2 impi-play traffic=3,80 finalize
    all_succeed
    run tc -s qdisc show dev n2
    expect 0 'dropped [1-9]'
}

@test "a link that is cut ends both jobs" {
    impatient_nodes
    client 0 name=w,clients=2 -w n1 impi-play barrier mark=1 with=1 send=100000000,60000
    client 1 name=w,clients=2 -w n2 impi-play barrier with=0 recv=100000000,60000
    eventually test -e mark1
    bridge link set dev n1 isolated on
    bridge link set dev n2 isolated on
    UNDO+=('bridge link set dev n1 isolated off' 'bridge link set dev n2 isolated off')
    for index in 0 1; do
        ended "$index"
        expect 1 'IMPI: .*(has lost|a packet from) client . \(host . at 10.77.0.[23]\).*check the network'
    done
}

need_lam() {
    local top=$BATS_TEST_DIRNAME/../..
    [[ -n ${RIGGING_FULL:-} && -e $top/build/lam/built ]] || skip 'needs --full, which builds LAM'
    lam_compile "$top" impi-mate
}

lam() {
    user srun --quiet --mem=1G -w "$2" "$PWD/lam-run" "$1" "$SERVER" "$3" ./impi-mate "${@:4}" &>"out${#JOBS[@]}" &
    JOBS+=($!)
}

@test "two LAM jobs meet at our server" {
    need_lam
    export LAM_IMPID_SPIN_TIMEOUT=1 PATIENCE_S=15
    serve 2
    # With more ranks, two LAMs that send both ways at once can deadlock by themselves.
    lam 0 n1 1
    lam 1 n2 1
    ended 1
    expect 0 '^rank 0 of 2: ok$'
    ended 2
    expect 0 '^rank 1 of 2: ok$'
    ended 0
    expect 0
}

@test "a LAM job and one of ours, either way round" {
    need_lam
    export LAM_IMPID_SPIN_TIMEOUT=1 PATIENCE_S=15
    local rank
    for rank in 0 1; do
        serve 2
        lam "$rank" n1 2
        client $((1 - rank)) "server=$SERVER" -w n2,n3 -n3 impi-mate
        ended 2
        expect 0
        expect_count 3 ' of 5: ok$'
        ended 1
        expect 0
        expect_count 2 ' of 5: ok$'
        ended 0
        expect 0
        JOBS=()
    done
}

@test "a LAM job and an MPI job of ours, with collectives" {
    need_lam
    export LAM_IMPID_SPIN_TIMEOUT=1 PATIENCE_S=15 OMPI_MCA_mpi_yield_when_idle=1
    local top=$BATS_TEST_DIRNAME/../.. mpi rank=0
    for mpi in mpich openmpi; do
        MPICH_CC=$CC OMPI_CC=$CC "mpicc.$mpi" -DEITHER_MPI "-I$top" -o "$mpi" "$top/tests/programs/impi-mate.c"
        serve 2
        lam "$rank" n1 1 collectives
        client $((1 - rank++)) "server=$SERVER" --mpi=auto -w n2 -n2 "./$mpi" collectives
        for index in 2 1; do
            ended "$index"
            expect 0 ' of 3: ok$'
        done
        ended 0
        JOBS=()
    done
}
