#!/bin/bash
# What containment costs, beside the same step without it; and suspend, beside scontrol's.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=tests/bench/measure.bash
source tests/bench/measure.bash
cd /run/cluster/home/user

LIMITS=mem=share,procs=1000,cpu-time=1h,wall-time=1h

# start STEP...: a rank that stays until stop.
start() {
    rm -f stop
    : >started
    user srun -N1 -w n1 -n1 --contain tree-play "$@" say=up await=stop >>started 2>/dev/null &
    until [[ -s started ]]; do sleep 0.1; done
}

stop() {
    touch stop
    wait
}

until_frozen() {
    local job state=
    job=$(find /sys/fs/cgroup -type d -path "*/n1/*/job_$SLURM_JOB_ID" \( -path '*/freezer/*' -o -path '*.scope/*' \))
    scontrol suspend "$SLURM_JOB_ID"
    until [[ $state =~ FROZEN|frozen\ 1 ]]; do
        sleep 0.005
        state=$(cat "$job"/step_*/{freezer.state,user/cgroup.events} 2>/dev/null || true)
    done
}

by_scontrol() {
    elapsed_us until_frozen
    scontrol resume "$SLURM_JOB_ID"
    sleep 2.5
}

by_srig() {
    elapsed_us user srig suspend "$SLURM_JOB_ID"
    user srig resume "$SLURM_JOB_ID"
}

bench_suspend() {
    heading "Suspend: ms from the command until frozen, median of $RUNS." 'processes   scontrol      srig    ratio'
    for processes in 500 5000; do
        start "brood=$((processes - 1))"
        race by_scontrol by_srig
        stop
        row '%9d %10.0f %9.1f %7.1fx' "$processes" "${MEDIANS[0]}/1e3" "${MEDIANS[1]}/1e3" "${MEDIANS[0]}/${MEDIANS[1]}"
    done
}

plain() { elapsed_us user srun "${STEP[@]}"; }
contained() { elapsed_us user srun --contain="$LIMITS" "${STEP[@]}"; }

with_events() {
    rm -f events
    elapsed_us user srun --contain="$LIMITS" --contain-events=events "${STEP[@]}"
}

cost_row() {
    row "%-34s %8.0f %10.0f %+8.1f%%" "\"$1\"" "${MEDIANS[0]}/1e3" "${MEDIANS[1]}/1e3" "100*(${MEDIANS[1]}/${MEDIANS[0]}-1)"
}

bench_cost() {
    local RUNS=$((RUNS * 3))
    heading "Whole srun in ms, median of $RUNS." '                                      plain  contained     added'
    for ranks in 16 64 256; do
        STEP=(-N4 --ntasks-per-node=$((ranks / 4)) true)
        race plain contained
        cost_row "launch of $ranks ranks"
    done
    STEP=(-N1 -n1 tree-play churn=20000)
    race plain with_events
    cost_row '20,000 forks, with events'
    echo "events: $(grep -c '"start"' events) starts and $(grep -c '"exit"' events) exits of 20001"
    RUNS=$((RUNS / 3))
    # shellcheck disable=SC2016
    STEP=(-N1 -n1 sh -c 'i=0; while [ $((i += 1)) -le 20000 ]; do /bin/true; done')
    race plain with_events
    cost_row '20,000 programs, with events'
}

overshoot_us() {
    { user srun -N1 -n1 --contain=cpu-time=1s --contain-report tree-play "$1" 2>&1 || true; } |
        awk '$3 == "failed" { print int(($6 + $7 - 1) * 1e6) }'
}

one_thread() { overshoot_us burn=9000; }
many_threads() { overshoot_us burn=9000,32; }
short_children() { overshoot_us churn=9000,2; }

bench_overshoot() {
    race one_thread many_threads short_children
    heading "CPU time used beyond cpu-time=1s: ms, median of $RUNS."
    row 'one thread %.0f, 32 threads %.0f, short children %.0f' "${MEDIANS[@]/%//1e3}"
}

bench_idle() {
    local warden before after
    user srun -N1 -n128 --contain="$LIMITS" sleep 32 &
    sleep 10
    warden=$(pgrep -f '^rigging-warden .* node')
    read -r before _ <"/proc/$warden/schedstat"
    sleep 20
    read -r after _ <"/proc/$warden/schedstat"
    heading 'The warden of 128 sleeping ranks, over 20 s.'
    row '%.3f%% of a core, %.1f MB at its peak' "($after-$before)/20e7" \
        "$(awk '/^VmHWM/ { print $2 }' "/proc/$warden/status")/1024"
    wait
}

allocate
bench_suspend
bench_cost
bench_overshoot
bench_idle
