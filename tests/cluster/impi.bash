# shellcheck shell=bash disable=SC2034,SC2154
# Jobs that run side by side, as the clients of one world.

load ../cluster/helpers

JOBS=()
export IMPI_AUTH_KEY=72623859790382856 # that of LAM's transcript

# client N TERMS SRUN-ARGUMENT...: start it in the background, with its output in outN.
client() {
    : >"out${#JOBS[@]}"
    as "${AS:-user}" srun --quiet --mem=1G "--impi=client=$1,$2" "${@:3}" &>"out${#JOBS[@]}" &
    JOBS+=($!)
}

# ended INDEX: like bats's run, for the job that was started at that place, from 0.
ended() {
    status=0
    wait "${JOBS[$1]}" || status=$?
    output=$(<"out$1")
}

all_succeed() {
    local index
    for index in "${!JOBS[@]}"; do
        ended "$index"
        expect 0 "$@"
    done
    JOBS=()
}

# serve SRIG-ARGUMENT...: leaves its address in $SERVER. It counts as a job.
serve() {
    : >"out${#JOBS[@]}"
    user srig impi server "$@" &>"out${#JOBS[@]}" &
    eventually grep -Eq '^[0-9.]+:[0-9]+$' "out${#JOBS[@]}"
    SERVER=$(head -n 1 "out${#JOBS[@]}")
    JOBS+=($!)
}

peer() {
    timeout $((2 * PATIENCE_S)) "$BATS_TEST_DIRNAME/../programs/impi-peer.py" "$SERVER" "$@" 3>&-
}

relay_on() {
    pids_on "$1" -x rigging-relay
}

# The nodes read it as each step starts.
impatient_nodes() {
    site_arguments node-timeout=2s
}
