#!/usr/bin/env bats
# Unmodified clients: their recorded bytes, and the real libraries where a build is at hand.
load helpers
load pmgr

replay() {
    local ranks=${1%.txt}
    ranks=${ranks##*-}
    run pmgr -N$((ranks < 3 ? ranks : 3)) -n"$ranks" replay-wire "$1" "$2"
}

# use_client PEER: pmgr-play runs on that library.
use_client() {
    need_peer "$1"
    export LD_LIBRARY_PATH=$PWD/$1
    run ldd "$(command -v pmgr-play)"
    expect 0 "=> $PWD/$1/libpmgr_collective"
}

@test "a flat client's bytes, however they are cut" {
    transcript 2 '0 connect 0' '1 connect 0' \
        '0 send 0 08000000 00000000 07000000 02000000 a0a1' \
        '1 send 0 08000000 01000000 07000000 02000000 b0b1' \
        '0 recv 0 a0a1b0b1' '1 recv 0 a0a1b0b1' '0 send 0 01000000' '1 send 0 01000000'
    for cut in recorded joined bytes; do
        run pmgr -N2 -n2 replay-wire own.txt "$cut"
        expect 0
    done
}

@test "the agent answers every recorded exchange as LLNL's server did" {
    need_shared_data pmgr
    for file in pmgr/*-[0-9].txt; do
        [[ $file != *abort* ]] || continue
        for cut in recorded joined bytes; do
            echo "$file $cut"
            replay "$file" "$cut"
            expect 0
            expect_none .
        done
    done
}

@test "the agent reports every recorded abort, and answers no blocked rank" {
    need_shared_data pmgr
    for file in pmgr/*abort*.txt; do
        read -r rank code < <(awk '$2 == "call" && $3 == "abort" { print $1, $4 }' "$file")
        for cut in recorded joined bytes; do
            echo "$file $cut"
            replay "$file" "$cut"
            expect_verdict '!0' "rank $rank on n[1-3] aborted with code $code: ."
        done
    done
}

@test "our library sends and returns what LLNL's did" {
    need_shared_data pmgr
    for file in pmgr/llnl-*.txt; do
        [[ $file != *tree* ]] || continue
        ranks=$(awk '$1 == "ranks" { print $2 }' "$file")
        for ((rank = 0; rank < ranks; rank++)); do
            ! grep -q "^$rank blocked" "$file" || continue
            echo "$file $rank"
            run user replay-api "$file" "$rank"
            expect 0
        done
    done
}

@test "LLNL's client, flat and in its tree, and its own test program" {
    use_client llnl
    MPIRUN_USE_TREES=0 run pmgr -N4 -n14 pmgr-play open "${BASIC[@]}" "${ROOTED[@]}" allreduce close say
    expect_world 14
    run pmgr -N4 -n14 "${PLAY_ALL[@]}"
    expect_world 14
    run pmgr -N4 -n16 llnl/client
    expect 0
    expect_none .
    run pmgr -N4 -n8 pmgr-play open 5:abort=-3 barrier sleep=9000 say
    expect_verdict 3 'rank 5 on n. aborted with code -3: out of luck'
}

@test "MVAPICH's client, flat and in its tree" {
    use_client mvapich
    for trees in 0 1; do
        export MPIRUN_USE_TREES=$trees MPIRUN_USE_GATHER_TREE=$trees MPIRUN_USE_BCAST_TREE=$trees
        run pmgr -N4 -n14 pmgr-play open "${BASIC[@]}" "${ROOTED[@]}" allgather=0 close say
        expect_world 14
        run pmgr -N4 -n8 pmgr-play open barrier close 5:abort=-3 sleep=9000 say
        expect_verdict 3 'rank 5 on n. aborted with code -3: out of luck'
    done
}

@test "LLNL's flat client and ours share a world" {
    need_peer llnl
    local play="pmgr-play open ${BASIC[*]} ${ROOTED[*]} allreduce close say"
    printf '%s\n' "0,3-4 env LD_LIBRARY_PATH=$PWD/llnl MPIRUN_USE_TREES=0 $play" "* $play" >programs
    run pmgr -N2 -n7 --multi-prog programs
    expect_world 7
}
