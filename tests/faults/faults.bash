# shellcheck shell=bash disable=SC2034,SC2154
# A step on n1 to n3 that uses every feature, held at one phase or another. Its other IMPI client is
# on n4. Whatever then befalls it, it gives the right result or a reason, and leaves nothing.

load ../cluster/impi

PROGRAMS=/run/rigging/libexec/slurm-rigging
PHASES=(joining meeting loading wiring running spawning ending)
FEATURES=(--mpi=auto '--contain=mem=1G,procs=64' --contain-events=events --contain-report
    '--fabric=require,report')
export OMPI_MCA_mpi_yield_when_idle=1

has_said() {
    (($(grep -c -- "$1" out0) >= $2))
}

none_runs() {
    ! pgrep "$@" >/dev/null
}

runs_on() {
    pids_on "$1" "${@:2}" >/dev/null
}

# wrap NODE PROGRAM LINE: there, the line of shell runs before that program of ours.
wrap() {
    install -m 755 "$PROGRAMS/$2" .
    printf '%s\n' '#!/bin/bash' "$3" "exec -a $2 $PWD/$2 \"\$@\"" >"wrapped-$2"
    chmod +x "wrapped-$2"
    on_node "$1" mount --bind "$PWD/wrapped-$2" "$PROGRAMS/$2"
    WRAPPED="on_node $1 umount --lazy $PROGRAMS/$2"
    LAST_UNDO=unwrap
}

unwrap() {
    eval "${WRAPPED:-}"
    WRAPPED=
}

start_partner() {
    client 1 "name=w,clients=2,timeout=${MEETING_S:-$PATIENCE_S}s" --mpi=auto -w n4 \
        openmpi-play init sum sum say finalize
}

# start_step STEP...: of mpi-play.
start_step() {
    rm -f go? events out?
    JOBS=()
    client 0 name=w,clients=2 --job-name=victim "${FEATURES[@]}" -w 'n[1-3]' openmpi-play "$@"
}

reach() {
    local steps=(init sum sum say finalize)
    UNDO=('touch go1' "${UNDO[@]}")
    case $1 in
    joining)
        wrap n3 rigging-agent "until test -e $PWD/go1; do sleep 0.05; done"
        start_step "${steps[@]}"
        eventually runs_on n2 -u user -x slurmstepd
        ;;
    meeting)
        start_step "${steps[@]}"
        eventually runs_on n2 -x rigging-pmix
        ;;
    loading)
        start_step stop=1 "${steps[@]}" && start_partner
        eventually has_said 'at stop' 3
        ;;
    wiring)
        start_step 2:stop=1 "${steps[@]}" && start_partner
        eventually has_said 'at stop' 1
        eventually is_in_mpi_init n2
        ;;
    running)
        start_step init sum stop=1 sum say finalize && start_partner
        eventually has_said 'at stop' 3
        ;;
    spawning)
        rm -f go? events out?
        user srun --quiet --job-name=victim "${FEATURES[@]}" -w 'n[1-3]' \
            mpi-spawn host=n2 1 sh -c 'pmgr-play stop=1; exec mpi-spawn' &>out0 &
        JOBS=($!)
        eventually has_said 'at stop' 1
        ;;
    ending)
        start_step "${steps[@]}" ^0:stop=1 && start_partner
        eventually has_said 'at stop' 2
        ;;
    esac
}

is_in_mpi_init() {
    on_node "$1" ss -Htnp state established | grep -q '"rigging-pmix"'
}

# Let it go on from its phase. A partner that comes to a failed world waits only briefly.
release() {
    touch go1
    [[ $1 != joining && $1 != meeting ]] || MEETING_S=${2:-3} start_partner
}

# ends_well REASON: the step gave its whole result, or else failed with that in its output.
ends_well() {
    ended 0
    expect_none WRONG
    if ((status == 0)); then
        expect_count "$(grep -q merged out0 && echo 4 || echo 3)" ': ok$|merged as . of 4$'
    else
        expect '!0' "$1"
    fi
    if ((${#JOBS[@]} > 1)); then
        ended 1
        if ((status == 0)); then expect 0 'of 4: ok$'; else expect '!0' 'rigging: '; fi
    fi
    is_cleared
}

is_cleared() {
    unwrap
    "${CLEAR:-true}"
    eventually cluster_is_clean || { leftovers && false; }
    [[ -z $(find "$STATE/home/user/.rigging" -type f 2>/dev/null) ]]
}

# The phases to try: all of them under --full, and otherwise those that are given.
phases() {
    if [[ -n ${RIGGING_FULL:-} ]]; then echo "${ONLY_PHASES:-${PHASES[*]}}"; else echo "$*"; fi
}
