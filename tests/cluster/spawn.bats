#!/usr/bin/env bats
# MPI_Comm_spawn and srig spawn. mpi-spawn's arguments are described in its source.
load helpers
load auto

export OMPI_MCA_mpi_yield_when_idle=1

# in_job COMMAND...: with two CPUs on each of three nodes.
in_job() {
    eventually queue_is_empty
    user salloc --quiet -N3 --ntasks-per-node=2 "$@"
}

PARENT=(srun --mpi=auto -N1 -n1 --ntasks-per-node=1)

# bats test_tags=sample
@test "children take the free CPUs, and merge with their parents" {
    run in_job srun --mpi=auto -N2 -n2 --ntasks-per-node=1 mpi-spawn 4 mpi-spawn
    expect 0 '^child 0: .* on n1 ' '^child 1: .* on n2 ' '^child 3: .* on n3 '
    expect_count 6 'merged as [0-5] of 6$'
    expect_none 'rigging|srun'
}

@test "with no CPU free they share, and are told so once; a child spawns in turn" {
    run auto -n1 mpi-spawn 2 mpi-spawn 1 mpi-spawn
    expect 0 'no CPU is free for 2 of 2 new ranks'
    expect_count 6 'merged as . of 3$'
}

@test "several commands keep their own arguments, hosts and directories" {
    mkdir sub
    printf '\xef\xbb\xbf# hosts\r\n\r\nN3 slots=2\r\nn[1-2]\r\n' >hosts
    # The parent's own srun would take a lone colon.
    printf '%q ' exec mpi-spawn host=n2 wdir=sub colour=blue 1 mpi-spawn - 'a b' : '"' $'x\ny' '' + \
        hostfile=hosts 5 mpi-spawn - second >parent
    run in_job "${PARENT[@]}" bash parent
    expect 0 "^child 0: application 0 on n2 in $PWD/sub .* <a b> <:> <\"> <x\$" '^y> <>$'
    for place in '1: application 1 on n3' '2: .* on n3' '3: .* on n1' '4: .* on n2' '5: .* on n3'; do
        expect 0 "^child $place in $PWD .* <second>\$"
    done
}

@test "a missing program, a strange host or a bad host file is an MPI error, and the parent goes on" {
    printf 'n1\nn2:many\n' >hosts
    local cases=('2 mpi-spawn + 1 ./absent' "cannot run './absent'" 'host=n4 1 mpi-spawn' 'n4 is not one of the nodes'
        'hostfile=hosts 1 mpi-spawn' "line 2: 'n2:many' is not valid" 'wdir=absent 1 mpi-spawn' "cannot enter '.*absent'")
    for ((i = 0; i < ${#cases[@]}; i += 2)); do
        # shellcheck disable=SC2086
        run in_job "${PARENT[@]}" mpi-spawn ${cases[i]}
        expect 0 '^parent 0: the spawn failed' "rigging: .*${cases[i + 1]}"
        expect_none '^child'
    done
}

@test "a child that crashes, or is no MPI program, ends its parent" {
    # With many, one may crash before the first has had a turn.
    for count in 2 16 16 16; do
        run auto -n1 mpi-spawn "$count" sh -c 'kill -SEGV $$'
        expect 139 'rigging: step .*, which rank 0 spawned, failed'
    done
    run auto -n1 mpi-spawn 1 true
    expect 1 'exited with status 0 without calling MPI_Init'
}

@test "srun waits for children, passes their output on, and fails if one does" {
    run auto --export=ALL,COLOUR=blue --contain=procs=9 -n1 mpi-spawn 2 sh -c \
        'mpi-spawn >/dev/null; sleep 1; echo late $COLOUR >&2; srig limit $SLURM_JOB_ID.$SLURM_STEP_ID:0; sleep 0.2; exit 3'
    expect 3 ' procs=9$'
    expect_count 2 '^late blue$'
    run auto -n1 mpi-spawn 1 sh -c 'mpi-spawn; sleep 6; exit 4'
    expect 4 '^parent 0: merged'
    expect_none 'which rank 0 spawned'
}

# bats test_tags=sample
@test "children are steps, and go when their parent does" {
    for ending in 'scancel $job' 'scancel --signal=KILL $job.0' 'kill -KILL $(pgrep --oldest -x srun)'; do
        start srun --mpi=auto -n1 mpi-spawn 2 mpi-spawn 1 sh -c 'echo up; sleep 60'
        eventually has_printed '^up'
        # shellcheck disable=SC2034
        job=$(squeue --noheader --format=%i)
        [[ $(squeue --noheader --steps --format=%j | xargs) == 'mpi-spawn mpi-spawn sh' ]]
        eval "$ending"
        finish
        expect '!0'
        eventually cluster_is_clean
    done
}

@test "an srun that only waits for children can be interrupted" {
    start srun --mpi=auto -n1 mpi-spawn 1 sh -c 'mpi-spawn; sleep 1; echo up; sleep 60'
    eventually has_printed '^up'
    kill -TERM "$(pgrep --oldest -x srun)"
    finish
    expect 143 'rigging: interrupted'
}

@test "a heterogeneous step spawns, and so does each part of a heterogeneous job" {
    run auto -w n1 -n1 mpi-spawn 2 mpi-spawn : -w n2 -n1 mpi-spawn 2 mpi-spawn
    expect 0
    expect_count 4 'merged as . of 4$'
    eventually queue_is_empty
    run user salloc --quiet -w n1 -n1 : -w n2 -n2 sh -c 'srun --mpi=auto --het-group=1 mpi-spawn 2 mpi-spawn &&
        srun --mpi=auto mpi-spawn 1 mpi-spawn'
    expect 0 '^child 1: .* on n2 ' '^child 0: .* on n1 ' 'merged as 3 of 4$' 'merged as 1 of 2$'
    run in_job srun --mpi=auto -N1 -n1 mpi-spawn 2 mpi-spawn : -N1 -n1 mpi-spawn 2 mpi-spawn
    expect 0
    expect_count 4 'merged as . of 4$'
}

@test "a step is answered by one whose first node has left" {
    run user salloc --quiet -N4 sh -c ': >up; srun --mpi=auto --overlap pmi2-play init exchange finalize say 3:sleep=60000 >up &
        until test "$(grep -c ok up)" = 4; do sleep 0.1; done; sleep 0.3
        srun --mpi=auto --overlap -N1 pmi2-play init peek=0 finalize say; scancel --signal=KILL $SLURM_JOB_ID.0; wait'
    expect 0 'rank 0 of 1.*ok'
}

@test "two steps of a job meet through a published port" {
    run in_job sh -c 'srun --mpi=auto --exact -N2 -n2 mpi-spawn connect & sleep 0.5
        srun --mpi=auto --exact -N3 -n3 mpi-spawn accept && wait $!'
    expect 0
    expect_count 5 'merged as . of 5$'
}

@test "a pool of mpi4py workers is opened and closed 20 times, and nothing grows" {
    cat >pool.py <<'EOF'
import glob, subprocess, time
from mpi4py.futures import MPIPoolExecutor

def footprint() -> int:
    time.sleep(0.5)
    ours = subprocess.run(["pgrep", "-c", "rigging-"], capture_output=True, check=False).stdout
    return int(ours) + len(glob.glob("/dev/shm/rigging*/*/*"))

if __name__ == "__main__":
    for turn in range(20):
        with MPIPoolExecutor(max_workers=3) as pool:
            assert list(pool.map(abs, range(-9, 0))) == list(range(9, 0, -1))
        if turn in (1, 19):
            print("footprint", footprint(), flush=True)
EOF
    PATIENCE_S=45 run in_job "${PARENT[@]}" /usr/bin/python3 pool.py
    expect 0
    expect_count 2 '^footprint'
    [[ $(grep '^footprint' <<<"$output" | uniq | wc -l) == 1 ]]
}

@test "spawn over PMI-1, line by line" {
    mkdir bin
    talk 'ask "cmd=init pmi_version=1 pmi_subversion=1" >/dev/null; ask cmd=get_my_kvsname >/dev/null' \
        'if [[ $PMI_SPAWNED ]]; then echo "$(ask cmd=get_appnum) $(ask "cmd=get key=gift") <$1> <$2>"; else' \
        'block() { printf "%s\n" mcmd=spawn nprocs=$1 execname=kid totspawns=2 spawnssofar=$2 "${@:3}"; }' \
        'block 1 1 argcnt=2 "arg1=a b" arg2=x$'"'\\n'"'y preput_num=1 preput_key_0=gift preput_val_0=socks info_num=1 info_key_0=path info_val_0=bin endcmd >&$PMI_FD' \
        'ask "$(block 2 2 arg1=: argcnt=1 info_num=1 info_key_0=path info_val_0=bin endcmd)"; fi; ask cmd=finalize'
    cp talk bin/kid
    run auto -n1 ./talk
    expect 0 '^cmd=spawn_result rc=0 errcodes=0,0,0$' 'appnum=0 .*value=socks <a b> <x$'
    expect_count 2 'appnum=1 .*value=socks <:> <>$'
}

@test "spawn over PMI-2, with our library and with Slurm's" {
    for library in '' "$SLURMS_PMI2"; do
        run in_job "${PARENT[@]}" env LD_PRELOAD="$library" pmi2-play init spawn=3 finalize
        expect 0
        expect_count 3 '^application 0, rank . of 3: ok$'
    done
}

@test "srig spawn places ranks by a host file, and starts them as one world" {
    printf 'n3:2\nn1 1\n' >hosts
    run user srig spawn --hostfile hosts --dry-run --json -n 4 ./a : -n 2 ./b
    [[ $(jq -c 'map([.rank, .host, .command])' <<<"$output") == '[[0,"n3","./a"],[1,"n3","./a"],[2,"n1","./a"],[3,"n3","./a"],[4,"n3","./b"],[5,"n1","./b"]]' ]]
    run -127 in_job srig spawn --hostfile hosts -n 2 mpi-spawn - -n 9 : absent
    expect 127 "cannot run 'absent'"
    run in_job srig spawn -n 3 mpich-play init say settle finalize : -n 2 mpich-play init say settle finalize
    expect_world 5
    expect_count 2 '^application 1, rank [34] '
    run in_job srig spawn --host n2 sh -c 'echo $SLURMD_NODENAME; exit 6'
    expect 6 '^n2$'
    run user srig spawn -host n2,n3 -d -np 2 ./a : -wdir / -n1 ./b -np 7
    expect 0
    expect_count 2 ' \./a$'
    expect_count 1 ' \./b'
    run user srig spawn -n 0 ./a
    expect 2 'is not a count of ranks'
}

@test "spawn under conda-forge's MPIs" {
    for name in mpich openmpi mvapich; do
        build_with_conda "$name" mpi-spawn
        PATIENCE_S=30 run in_job "${PARENT[@]}" "./$name" 2 "./$name" - 'a b' + host=n3 1 "./$name"
        expect 0 '^child 1: application 0 .* <a b>$' '^child 2: application 1 on n3 '
        expect_count 4 'merged as . of 4$'
    done
    MPIR_CVAR_PMI_VERSION=2 run in_job "${PARENT[@]}" ./mvapich 2 ./mvapich
    expect_count 3 'merged as . of 3$'
}
