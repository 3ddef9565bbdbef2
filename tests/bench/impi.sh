#!/bin/bash
# ./dev bench impi: two jobs of one rank, on two nodes, beside direct TCP and, if built, LAM.
set -euo pipefail
# shellcheck source=tests/bench/measure.bash
source "$(dirname "$0")/measure.bash"
# shellcheck source=tests/cluster/lam.bash
source "$(dirname "$0")/../cluster/lam.bash"

TOP=$PWD
export HOME=/run/cluster/home/user
cd "$HOME"

user srun -w n2 --impi=name=pace,client=1,clients=2 impi-pace 2 tcp &
user srun -w n1 --impi=name=pace,client=0,clients=2 impi-pace 2 tcp >figures
wait $!
if [[ -e $TOP/build/lam/built ]]; then
    lam_compile "$TOP" impi-pace
    export IMPI_AUTH_KEY=1
    exec {server}< <(srig impi server 2)
    read -r address <&$server
    # Its lowest setting, which is its fastest.
    export LAM_IMPID_SPIN_TIMEOUT=1
    user srun -w n2 "$PWD/lam-run" 1 "$address" 1 ./impi-pace 2 2>>lam-errors &
    user timeout 150 srun -w n1 "$PWD/lam-run" 0 "$address" 1 ./impi-pace 2 >lam-figures 2>>lam-errors &
    # LAM's own daemon can deadlock in MPI_Finalize, so only the last row is awaited.
    while [[ -d /proc/$! ]] && ! grep -qs '^impi0 ' lam-figures; do sleep 1; done
    scancel --user=user
    grep -q '^impi0 ' lam-figures || { echo 'LAM did not finish:' | cat - lam-errors >&2 && exit 1; }
    wait
    sed s/^impi/lam/ lam-figures >>figures
else
    echo 'LAM is not built; ./dev test --full builds it.'
fi

heading 'Half a round trip, in microseconds; the last row is the time for each message of a burst' \
    'The ratio to TCP is to the faster of its two ways.' \
    '     Bytes       Ours        TCP     Polled  Ours/TCP         LAM  LAM/ours'
awk '{ us[$1] = $2 } /^impi/ { rows[++count] = substr($1, 5) } END {
    for (i = 1; i <= count; i++) {
        n = rows[i] + 0; ours = us["impi" n]; lam = us["lam" n]
        tcp = us["tcp" n] < us["polled" n] ? us["tcp" n] : us["polled" n]
        printf "%10s %10.2f %10.2f %10.2f %9.2f %11.1f %9.1f", n ? n : "burst", ours, us["tcp" n],
            us["polled" n], ours / tcp, lam, lam / ours
        if (n >= 65536) printf "   %.0f MB/s, %.0f%% of TCP", n / ours, 100 * tcp / ours
        if (n == 0) printf "   %.2f million a second", 1 / ours
        print ""
    } }' figures

# latency COMMAND...: nanoseconds for 8 bytes.
latency() {
    "$@" 0.3 latency | awk '{ printf "%d\n", $2 * 1000 }'
}

apart() {
    latency user srun --quiet -w n1 -n2 --mpi=auto "$mpi-pace"
}

# The program times its last two ranks, which are here in one client.
joined() {
    user srun --quiet -w n2 --mpi=auto --impi=name=pace,client=0,clients=2 "$mpi-pace" 0.3 latency &
    latency user srun --quiet -w n1 -n2 --mpi=auto --impi=name=pace,client=1,clients=2 "$mpi-pace"
    wait $!
}

# across PROGRAM PROGRAM ARGUMENT...
across() {
    user srun --quiet -w n2 --mpi=auto --impi=name=pace,client=1,clients=2 "$2" "${@:3}" &
    user srun --quiet -w n1 --mpi=auto --impi=name=pace,client=0,clients=2 "$1" "${@:3}"
    wait $!
}

heading 'Within a client: nanoseconds for 8 bytes'
for mpi in mpich openmpi; do
    # From one start to the next, the same program differs by more than the layer adds.
    RUNS=$((RUNS * 5)) race apart joined
    row "$mpi: %d by itself, %d under --impi: %+.1f%%" "${MEDIANS[@]}" "100 * ${MEDIANS[1]} / ${MEDIANS[0]} - 100"
done

heading "MPICH to Open MPI, beside the relay's own library: medians in microseconds" \
    '     Bytes    Library        MPI     Added   LAM/MPI'
for ((run = 0; run < RUNS; run++)); do
    across impi-pace impi-pace 0.4 | sed s/^impi/library/
    across mpich-pace openmpi-pace 0.4 | sed s/^impi/layer/
done >layers
for bytes in 8 3000 65536 1048576 16777216 0; do
    figures=()
    for name in library layer; do
        # shellcheck disable=SC2046
        figures+=("$(median $(sed -n "s/^$name$bytes //p" layers))")
    done
    row '%10d %10.2f %10.2f %+8.0f%% %9.1f' "$bytes" "${figures[@]}" "100 * ${figures[1]} / ${figures[0]} - 100" \
        "(0$(sed -n "s/^lam$bytes /+/p" figures)) / ${figures[1]}"
done

# A relay's CPU time, in ticks of 10 ms.
relay_ticks() {
    pgrep -x rigging-relay | xargs -I {} cat /proc/{}/stat | awk '{ sum += $14 + $15 } END { print sum }'
}

user srun -w n2 --impi=name=idle,client=1,clients=2 impi-play barrier mark=1 sleep=6000 barrier finalize &
user srun -w n1 --impi=name=idle,client=0,clients=2 impi-play barrier barrier finalize &
until [[ -e mark1 ]]; do sleep 0.1; done
before=$(relay_ticks)
sleep 5
heading "Two idle relays take $((($(relay_ticks) - before) * 10)) ms of CPU in 5 s"
wait
