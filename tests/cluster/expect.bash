# shellcheck shell=bash disable=SC2154
# Assertions on the status and output of the last run.

bats_require_minimum_version 1.7.0

PATIENCE_S=${PATIENCE_S:-12}

eventually() {
    local deadline=$((SECONDS + PATIENCE_S))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.03
    done
}

fail_showing_output() {
    printf '%s\n--- status %s, output:\n%s\n' "$1" "$status" "$output"
    return 1
}

# expect STATUS [PATTERN...]: each extended pattern matches some line. "!0" is any failure.
expect() {
    local pattern
    [[ $1 == "$status" || ($1 == '!0' && $status != 0 && $status != 124) ]] ||
        fail_showing_output "expected status $1" || return
    for pattern in "${@:2}"; do
        grep -Eq -- "$pattern" <<<"$output" || fail_showing_output "expected: $pattern" || return
    done
}

expect_none() {
    ! grep -Eq -- "$1" <<<"$output" || fail_showing_output "did not expect: $1"
}

expect_count() {
    [[ $(grep -Ec -- "$2" <<<"$output") == "$1" ]] || fail_showing_output "expected $1 of: $2"
}
