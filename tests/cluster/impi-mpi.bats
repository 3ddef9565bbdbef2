#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
# Unchanged MPI programs as one world.

load impi

export OMPI_MCA_mpi_yield_when_idle=1

# together CLIENT...: each is "MPI:RANKS:NODES", and runs MPI-conform with $ARGUMENTS.
together() {
    local index=0 each mpi ranks nodes
    for each; do
        IFS=: read -r mpi ranks nodes <<<"$each"
        # shellcheck disable=SC2086
        client $((index++)) "name=w,clients=$#" --mpi=auto -n "$ranks" -w "$nodes" -m cyclic "$mpi-conform" ${ARGUMENTS:-}
    done
}

conforms() {
    together "$@"
    all_succeed
    diff expected out0 || { echo "with $*" && return 1; }
}

@test "the output is that of plain MPICH and plain Open MPI, in every mix of two and three clients" {
    user srun --quiet --mpi=auto -N1 -n4 mpich-conform >expected
    user srun --quiet --mpi=auto -N1 -n4 openmpi-conform | diff expected -
    [[ $(wc -l <expected) == 30 ]]
    local a b c
    for a in mpich openmpi; do
        for b in mpich openmpi; do
            conforms "$a:2:n1" "$b:2:n2"
            for c in mpich openmpi; do conforms "$a:1:n1" "$b:2:n2" "$c:1:n3"; done
        done
    done
    # Here, Slurm's ranks are not in the order of the world's.
    conforms mpich:1:n1 openmpi:3:n2,n3
}

# bats test_tags=sample
@test "a rank knows its client and host; what is not carried across clients fails by name" {
    ARGUMENTS=guard together mpich:2:n1 openmpi:2:n2,n3
    ended 0
    expect 1 '^MPICH rank 1: client 0 of 2, host 0 of 3, sum 6$' 'own communicator is native' \
        'rank 0 on n1 called MPI_Cart_create, which does not work across clients'
    ended 1
    expect 1 '^Open MPI rank 3: client 1 of 2, host 2 of 3, sum 6$' 'client 0 .* failed: .*MPI_Cart_create'
}

@test "MPI_Abort ends every client" {
    ARGUMENTS=abort together openmpi:1:n1 mpich:2:n2
    ended 0
    expect 42 'rank 0 on n1'
    ended 1
    expect 1 'client 0 .* failed'
}

@test "a program that the layer cannot attach to never runs by itself" {
    local how
    for how in 'mpich-conform around' 'env -u LD_PRELOAD openmpi-conform sum'; do
        # shellcheck disable=SC2086
        run user srun --mpi=auto --impi=name=w,client=0,clients=1 -N1 -n2 $how
        expect '!0' 'starts MPI without the layer that joins the jobs'
    done
    run user srun --impi=name=w,client=0,clients=1 -N1 -n2 mpich-conform sum
    expect '!0' 'has not found the rest of its step. Add --mpi=auto'
    run user srun --mpi=pmi2 --impi=name=w,client=0,clients=1 mpich-conform sum
    expect '!0' 'only under --mpi=auto'
}

@test "a Fortran program is stopped with the reason" {
    printf '%s\n' 'program p' 'use mpi' 'integer e' 'call MPI_Init(e)' "print *, 'ran'" 'call MPI_Finalize(e)' end >p.f90
    local mpi
    for mpi in mpich openmpi; do
        "mpif90.$mpi" -o p p.f90
        run user srun --mpi=auto --impi=name=w,client=0,clients=1 ./p
        expect '!0' "MPI's Fortran bindings go around the layer"
        expect_none '^ *ran$'
    done
}

@test "NetPIPE's integrity check passes, with one side on each MPI" {
    client 0 name=w,clients=2 --mpi=auto -w n1 NPmpich2 -i -n 3 -u 2000000 -o a
    client 1 name=w,clients=2 --mpi=auto -w n2 NPopenmpi -i -n 3 -u 2000000 -o b
    all_succeed
    run cat out0
    expect 0 '1572865 bytes .*Integrity check passed'
    expect_none failed
}

@test "hpcc passes its own checks, split over two jobs" {
    sed -E 's/^1000( +Ns)/200\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
    PATIENCE_S=40 client 0 name=w,clients=2 --mpi=auto -w n1 -n2 hpcc
    PATIENCE_S=40 client 1 name=w,clients=2 --mpi=auto -w n2 -n2 hpcc
    all_succeed
    run cat hpccoutf.txt
    expect 0 '^Success=1$' '^CommWorldProcs=4$' '^MPIRandomAccess_Errors=0$' 'PASSED'
    expect_none 'FAILED'
}

# With an MPI 4 library, mpi4py makes these calls in their forms with large counts.
@test "an mpi4py script" {
    cat >script.py <<'PYTHON'
from array import array
from mpi4py import MPI
world = MPI.COMM_WORLD
rank, size = world.rank, world.size
word = world.sendrecv({"from": rank, "pad": "x" * 200000}, (rank + 1) % size)
assert word["from"] == (rank - 1) % size
assert world.allgather(str(rank)) == [str(each) for each in range(size)]
assert world.bcast([1.5] if rank == 2 else None, root=2) == [1.5]
assert world.scan(str(rank)) == "".join(map(str, range(rank + 1)))
assert world.Split(rank % 2).allreduce(rank) == sum(range(rank % 2, size, 2))

def gives(expected, call, *out, **more):
    got = array("i", [0] * len(expected))
    call(*out, got, **more)
    assert list(got) == expected, (call, got)

own, ranks = array("i", [rank]), array("i", range(size))
backwards = ([1] * size, list(reversed(range(size))))
gives([(rank - 1) % size], lambda got: world.Sendrecv(own, (rank + 1) % size, recvbuf=got))
gives([6], world.Allreduce, own)
gives([6 if rank == 3 else 0], world.Reduce, own, root=3)
gives([rank * size], world.Reduce_scatter, ranks, recvcounts=[1] * size)
gives([3, 2, 1, 0] if rank == 2 else [0] * size, lambda got: world.Gatherv(own, [got, backwards], 2))
gives([3 - rank], world.Scatterv, [ranks, backwards] if rank == 1 else None, root=1)
gives([3 - rank] * size, world.Alltoallv, [ranks, backwards])
spread = ([1] * size, [12, 8, 4, 0], [MPI.INT] * size)
gives([3, 2, 1, 0], lambda got: world.Alltoallw([own * size, *spread], [got, *spread]))
print(f"{rank} of {size}: ok")
PYTHON
    client 0 name=w,clients=2 --mpi=auto -w n1 -n2 /usr/bin/python3 script.py
    client 1 name=w,clients=2 --mpi=auto -w n2 -n2 /usr/bin/python3 script.py
    all_succeed ' of 4: ok$'
}

@test "conda-forge's newer MPIs, which have the same ABIs" {
    [[ -d ${RIGGING_PEERS:-/nonexistent}/conda ]] || skip 'needs --full, and $RIGGING_PEERS/conda'
    local top=$BATS_TEST_DIRNAME/../.. name
    for name in mpich openmpi; do
        "$CC" "-I$top" "-I$RIGGING_PEERS/conda/$name/include" -o "$name-conform" "$top"/tests/conform/*.c \
            "-L$RIGGING_PEERS/conda/$name/lib" "-Wl,-rpath,$RIGGING_PEERS/conda/$name/lib" -lmpi
    done
    user srun --quiet --mpi=auto -N1 -n4 /run/rigging/lab/openmpi-conform >expected
    conforms ./mpich:2:n1 ./openmpi:2:n2
}
