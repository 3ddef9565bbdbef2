#!/usr/bin/env bats
# Unmodified programs on real MPIs.
load helpers
load auto

# Settling keeps MPICH 4.0 from hanging in MPI_Finalize, as it can under any launcher.
WORK_AND_END=(sum place say settle finalize)

# An MPICH that is built without shared memory sees every rank as alone, under its own launcher too.
ranks_together() {
    if [[ $1 == mpich-play ]] && user mpiexec.mpich -n 2 "$1" init "${WORK_AND_END[@]}" | grep '^1 on the node' >&2; then
        echo 1
    else
        echo 2
    fi
}

@test "MPICH and Open MPI, on four nodes" {
    for program in mpich-play openmpi-play; do
        run auto -N4 --ntasks-per-node=2 --distribution=cyclic $program init names "${WORK_AND_END[@]}"
        expect_world 8
        expect_count 8 "^$(ranks_together $program) on the node, universe 8\$"
    done
}

@test "MPI_Abort's code becomes srun's" {
    for program in mpich-play openmpi-play; do
        run auto -N2 --ntasks-per-node=2 $program init 3:abort=42 sum say
        expect_verdict 42 'rank 3 on n2 aborted with code 42'
    done
}

# bats test_tags=sample
@test "--multi-prog and heterogeneous steps are one world, with MPI_APPNUM" {
    for program in mpich-play openmpi-play; do
        printf '%s\n' '# ranks, program' "2,0 $program init ${WORK_AND_END[*]}" '' "* $program init ${WORK_AND_END[*]}" >programs
        run auto -N2 -n4 --multi-prog programs
        expect_world 4
        expect 0 'application 0, rank 0 ' 'application 1, rank 1 ' 'application 0, rank 2 ' 'application 1, rank 3 '
        run auto -w n1 -n2 $program init "${WORK_AND_END[@]}" : -w n2 -n3 $program init "${WORK_AND_END[@]}"
        expect_world 5
        expect_count 2 '^application 0, rank [01] '
        expect_count 3 '^application 1, rank [234] '
    done
}

@test "mpiexec works inside a step" {
    # It starts a step of its own.
    SLURM_OVERLAP=1 run auto -N1 -n1 -c4 mpiexec.mpich -n 3 mpich-play init "${WORK_AND_END[@]}"
    expect_world 3
    run auto -N1 -n1 -c4 mpiexec.openmpi --oversubscribe -n 3 openmpi-play init "${WORK_AND_END[@]}"
    expect_world 3
}

@test "the shared topology is the one that a confined rank would find" {
    [[ -d /sys/fs/cgroup/cpuset ]] || skip 'needs the version 1 cpuset controller'
    local show='hwloc-calc --intersect PU --physical-output all' pen=/sys/fs/cgroup/cpuset/pen
    on_node n1 sh -c "mkdir $pen; cat $pen/../cpuset.mems >$pen/cpuset.mems"
    UNDO+=("on_node n1 rmdir $pen")
    for cpu in $(hwloc-calc --intersect PU --physical-output all | cut -d , -f 1,2 | tr , ' '); do
        start srun --mpi=auto -n1 sh -c "openmpi-play init say finalize; until test -e go; do sleep 0.05; done
            test -s \$HWLOC_XMLFILE && echo shared \$($show) own \$(env -u HWLOC_XMLFILE $show)"
        eventually has_printed ok
        # Nodes that declare more CPUs than they have are not confined by Slurm, so it is done here.
        on_node n1 sh -c "echo $cpu >$pen/cpuset.cpus; pgrep --oldest -u user -x sh >$pen/cgroup.procs"
        touch go
        finish
        expect 0 "^shared $cpu own $cpu\$"
        rm go
    done
}

@test "mpi4py" {
    run auto -N4 -n4 /usr/bin/python3 -m mpi4py.bench ringtest
    expect 0 '^time for 1 loops .*\(4 processes'
}

@test "hpcc passes its own checks" {
    sed 's/^1000 \( *Ns\)/200  \1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
    OMPI_MCA_mpi_yield_when_idle=1 run auto -N4 -n4 hpcc
    expect 0
    run cat hpccoutf.txt
    expect 0 '^Success=1' '^CommWorldProcs=4'
}

@test "conda-forge's MPIs" {
    for name in mpich openmpi mvapich; do
        build_with_conda "$name" mpi-play
        run auto -N4 --ntasks-per-node=2 "./$name" init names "${WORK_AND_END[@]}"
        expect_world 8
        expect_count 8 '^2 on the node'
        run auto -N2 -n2 "./$name" init 1:abort=42 sleep=60000
        expect_verdict 42 'rank 1 on n2 aborted with code 42'
    done
    MPIR_CVAR_PMI_VERSION=2 run auto -N4 -n4 ./mvapich init "${WORK_AND_END[@]}"
    expect_world 4
}
