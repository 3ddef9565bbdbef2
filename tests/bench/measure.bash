# shellcheck shell=bash
# Shared by the benchmarks. Contenders take turns, so that they meet the same machine.

RUNS=${RUNS:-7}
USER_SHELL=(setpriv --reuid=user --regid="$(id -g user 2>/dev/null || true)" --init-groups)

user() {
    "${USER_SHELL[@]}" "$@"
}

# Hold all four nodes, so that srun's time is the step's alone.
allocate() {
    SLURM_JOB_ID=$(user salloc --no-shell -N4 --exclusive --mem=0 2>&1 | grep -Eo '[0-9]+$' | head -n 1)
    export SLURM_JOB_ID
}

# Print the microseconds that a command takes. It must succeed.
elapsed_us() {
    local start=${EPOCHREALTIME/./}
    "$@" >/dev/null || {
        echo "failed: $*" >&2
        return 1
    }
    echo $((${EPOCHREALTIME/./} - start))
}

median() {
    printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"
}

# race FUNCTION...: each prints one figure a run. Sets MEDIANS, in the same order.
race() {
    local run index contenders=("$@") samples=() figures
    for ((run = 0; run < RUNS; run++)); do
        for index in "${!contenders[@]}"; do
            index=$(((index + run) % $#))
            samples[index]+=" $("${contenders[index]}")"
        done
    done
    MEDIANS=()
    for index in "${!contenders[@]}"; do
        read -ra figures <<<"${samples[index]}"
        MEDIANS+=("$(median "${figures[@]}")")
    done
}

# row FORMAT EXPRESSION...: printf, on arithmetic with fractions.
row() {
    local IFS=,
    awk "BEGIN { printf \"$1\\n\", ${*:2} }"
}

heading() {
    printf '\n%s\n' "$1"
    (($# == 1)) || printf '%s\n' "${@:2}"
}
