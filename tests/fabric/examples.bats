#!/usr/bin/env bats
# shellcheck disable=SC2034,SC2154
# The manual's examples, as they stand. Job 123 is a running one, and a lone IMPI client gets a partner.

load fabric
load ../cluster/impi

TOP=$BATS_TEST_DIRNAME/../..
export OMPI_MCA_mpi_yield_when_idle=1

# blocks LANGUAGE FILE...
blocks() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`/{/^\`\`\`/!p}" "${@:2}"
}

# program NAME MPI: it speaks whatever it is offered.
program() {
    printf '%s\n' '#!/bin/sh' "test -z \"\$PMI_FD\" || exec $2-play init sum say finalize" \
        'test -z "$IMPI_RANK" || exec impi-play barrier say finalize' 'echo alone: ok' >"$1"
    chmod +x "$1"
}

# try LINE: those that must run side by side are left running.
try() {
    local line=${1//123/$JOB}
    line=${line//ADDRESS:PORT/$SERVER}
    echo "$line"
    case $line in
    export\ *) eval "$line" ;;
    'srig impi server'*) eval "serve ${line#srig impi server}" ;;
    *client=0*)
        user bash -c "$line" &>"out${#JOBS[@]}" &
        JOBS+=($!)
        grep -qF -- "$(grep -o -- '--impi=[^ ]*' <<<"${1/client=0/client=1}")" examples ||
            try "${line/client=0/client=1}"
        ;;
    *client=1*)
        run user bash -c "$line"
        expect 0 'rank 1 of 2.*: ok$'
        all_succeed
        ;;
    'srig doctor'*)
        run bash -c "$line"
        expect "$status" '^plugstack +ok'
        ;;
    'srig fabric sweep'*) bash -c "$line" ;;
    'srig spawn'*) user salloc -N2 bash -c "$line" | grep 'rank 5 of 6: ok' ;;
    cc\ *) (cd compiled && eval "$line" && user srun --mpi=pmgr -n2 ./app) ;;
    *)
        run user bash -c "$line"
        expect 0 .
        ;;
    esac
}

@test "every command in the manual's examples works" {
    for name in app atmosphere a b; do program "$name" openmpi; done
    program ocean mpich
    printf '%s\n' '#!/bin/sh' 'exec mpi-spawn 2 mpi-spawn' >manager
    chmod +x manager
    mkdir compiled
    cat >compiled/app.c <<'END'
#include <pmgr_collective_client.h>
int main(int argc, char **argv)
{
    int ranks, rank, id;
    return pmgr_init(&argc, &argv, &ranks, &rank, &id) || pmgr_open() || pmgr_barrier() || pmgr_close();
}
END
    eventually settles_at 14,0,1,0
    as user sbatch --parsable -w n2 --mem=1G --wrap='srun --contain sh -c "touch up; sleep 999"' >job
    JOB=$(<job) SERVER=
    UNDO+=("scancel $JOB")
    eventually test -e up
    blocks sh "$TOP"/README.md "$TOP"/docs/*.md | grep -E '^(srun|srig|salloc|sbatch|scontrol|cc|export) ' >examples
    mapfile -t lines <examples
    ((${#lines[@]} > 20))
    for line in "${lines[@]}"; do try "$line"; done
}

@test "the example of the IMPI library works" {
    blocks c "$TOP/docs/impi.md" >example
    {
        grep '^#' example
        echo '#include <stdio.h>'
        echo 'int main(void) { char text[8] = ""; struct impi_status status;'
        grep -v '^#' example
        echo 'puts(text); }'
    } >example.c
    # shellcheck disable=SC2046
    cc -o example example.c $(pkg-config --cflags --libs rigging_impi)
    client 0 name=w,clients=2 ./example
    run user srun --impi=name=w,client=1,clients=2 ./example
    expect 0 '^hello$'
    all_succeed
}
