#!/bin/bash
# ./dev demo: runs on the cluster's login node as the admin and then as a user, and checks what it shows.
set -uo pipefail

# show TITLE STATUS PATTERN COMMAND...: the command must end so, and print that.
show() {
    local status=0 lines
    printf '\n== %s\n$ %s\n' "$1" "${*:4}"
    "${@:4}" &>output || status=$?
    lines=$(wc -l <output)
    head -n 12 output
    ((lines <= 12)) || echo "... and $((lines - 12)) more lines"
    if ((status != $2)) || ! grep -Eq -- "$3" output; then
        echo "demo: expected status $2 and '$3', but the status was $status" >&2
        exit 1
    fi
}

if ((EUID == 0)); then
    script=$(realpath "$0")
    cd /run/cluster/fabric || exit
    show 'A four-node cluster' 0 idle sinfo
    printf '%s\n' '* * kind=aoc' '0x0000000000100001 2 temperature=85' >rules
    show "The admin sweeps a simulated fabric" 0 '13 ok, 2 degraded' srig fabric sweep
    HOME=/run/cluster/home/user exec setpriv --reuid=user --regid="$(id -g user)" --init-groups "$script"
fi
cd "$HOME" || exit

show 'Its links, worst first' 0 '^degraded .*temperature 85 C' srig fabric show
show "A node's verdict and cable" 0 'Comment=.*1x HDR is narrower' sh -c 'scontrol show node n4 | grep Comment'
show 'Jobs keep off the bad links' 0 '^n1$' srun --constraint=fabric_ok --fabric=require,report hostname
show 'Or refuse to start on one' 1 'n4 is degraded.*cable Acme' srun -w n4 --fabric=require hostname

show '64 ranks run every collective, and each checks every byte' 0 'shared memory' \
    env MPIRUN_CLIENT_DEBUG=1 srun -N4 -n64 --mpi=pmgr pmgr-play open barrier bcast=1000,7 \
    gather=16,63 scatter=16,5 allgather=64 alltoall=8 allgatherstr allreduce aggregate close say
echo "$(grep -c ' of 64: ok$' output) of 64 ranks got the right results"

show 'A rank aborts' 7 'rank 5 on n. aborted' \
    srun -N4 -n8 --mpi=pmgr pmgr-play open barrier 5:abort=7 barrier

show 'A rank never arrives' 1 'timed out' \
    srun -N4 -n8 --mpi=pmgr --mpi-timeout=1s pmgr-play open 6:sleep=60000 barrier

for mpi in mpich openmpi; do
    show "One flag starts any MPI: $mpi" 0 'rank 7 of 8: ok' \
        srun -N4 -n8 --mpi=auto "$mpi-play" init say settle finalize
done

show 'Where start-up time goes' 0 '^total' \
    srun -N4 -n8 --mpi=auto --mpi-timing openmpi-play init finalize

show "MPI_Abort's code becomes srun's" 42 'rank 3 on n. aborted with code 42' \
    srun -N4 -n4 --mpi=auto openmpi-play init 3:abort=42 sum

show 'MPI_Comm_spawn: two ranks start four more, on the free CPUs' 0 'child 3: merged as 5 of 6' \
    salloc --quiet -N3 --ntasks-per-node=2 srun --mpi=auto -N1 -n2 mpi-spawn 4 mpi-spawn

printf 'n3:2\nn[1-2]\n' >hosts
show 'Placement by a host file' 0 '^ +4 +n3 +./b' srig spawn --hostfile hosts --dry-run -n 3 ./a : -n 2 ./b

srun -w 'n[3-4]' --impi=name=demo,client=1,clients=2 impi-play traffic=1,50 finalize &
show 'Two jobs join as one world, and check the order and bytes of 800 messages' 0 'rank 1 of 4, client 0 of 2: ok' \
    srun -w 'n[1-2]' --impi=name=demo,client=0,clients=2 impi-play traffic=1,50 say finalize
wait $! || exit

srun -w n3 -n2 --mpi=auto --impi=name=demo,client=1,clients=2 openmpi-conform sum >other &
show 'An MPICH job and an Open MPI job do one allreduce' 0 '^MPICH rank 1: client 0 of 2.*sum 6$' \
    srun -w n1 -n2 --mpi=auto --impi=name=demo,client=0,clients=2 mpich-conform sum
wait $! || exit
show "The other job's output" 0 '^Open MPI rank 3: client 1 of 2.*sum 6$' cat other

show 'One greedy rank is killed, and its neighbours finish' 137 'rank 2 on n.: killed at mem=64M' \
    srun -N2 -n4 --contain=mem=64M,on-fail=task --contain-report \
    tree-play hold=20 2:child 2:name=greedy 2:hold=200 2:end

show 'No daemon outlives its step' 0 'killed 1 stray' \
    srun --contain --contain-events=events tree-play daemon sleep=60000 end
show 'Its events' 0 '"event":"stray"' cat events

: >up
srun -N2 -n2 --contain=procs=8 sh -c 'tree-play brood=2 say=up sleep=60000; :' >up 2>/dev/null &
until (($(wc -l <up) == 2)) || ! kill -0 $!; do sleep 0.1; done
job=$(squeue --noheader --states=running --format=%i)
show 'Suspend one rank' 0 suspended srig suspend --json "$job:1"
show 'Look at the trees' 0 'suspended .*tree-play' srig ps "$job"
show 'Their accounts' 0 PEAK-ANON srig stat "$job"
show 'Change a limit' 0 'mem=1G,procs=8' srig limit "$job" mem=1G
show 'End them, suspended or not' 0 killed srig kill --exit-code=0 --json "$job"
wait

printf '\nAll as expected. For a shell on such a cluster: ./dev cluster\n'
