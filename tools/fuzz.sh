#!/bin/bash
# ./dev fuzz [--short] [NAME...], from the top of the tree. Speaks TAP; see docs/fuzzing.md.
set -euo pipefail

TOP=$PWD
# shellcheck source=tools/build.sh
source tools/build.sh

FUZZ=$BUILD/fuzz
export FUZZ_SECONDS=${FUZZ_SECONDS:-600} # of CPU time, which the targets count
SHORT_RUNS=2000
SANITIZE='-O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'

build_targets() (
    install_packages "${BASE_PACKAGES[@]}" "${FUZZ_PACKAGES[@]}"
    generate
    mkdir -p "$FUZZ"
    cd "$FUZZ"
    exec 9>"$FUZZ.lock"
    flock --wait 900 9
    [[ -e config.status ]] || quietly ../../configure CC=clang-22
    quietly make -j"$(nproc)" CFLAGS="$SANITIZE" "${@/#/fuzz-}"
)

# run NAME CORPUS OPTION...: in the target's own directory, where any input that fails is left.
run() (
    cd "$FUZZ/runs/$1"
    rm -rf seeds short
    mkdir -p seeds "$2"
    "$FUZZ/fuzz-$1" --sow seeds || exit
    ASAN_OPTIONS=quarantine_size_mb=32 UBSAN_OPTIONS=print_stacktrace=1 "$FUZZ/fuzz-$1" \
        -max_len=8192 -rss_limit_mb=1024 -malloc_limit_mb=512 -timeout=60 -print_final_stats=1 \
        "${@:3}" "$2" seeds
)

# report NAME CORPUS OPTION...
report() {
    local log=$FUZZ/runs/$1/log
    mkdir -p "${log%/*}"
    if run "$@" >"$log" 2>&1; then
        echo "ok - fuzz $1"
        awk '$3 == "cov:" { edges = $4 } /number_of_executed_units/ { runs = $2 }
            END { print "# " runs " runs, " edges " edges" }' "$log"
    else
        echo "not ok - fuzz $1"
        grep -v '^#[0-9]' "$log" | tail -n 60 | sed 's/^/# /'
        echo "# The log and the input are in ${log%/*}"
        return 1
    fi
}

plan=(corpus)
if [[ ${1:-} == --short ]]; then
    # Compared values include addresses, which differ from run to run.
    plan=(short -seed=1 -runs="$SHORT_RUNS" -reload=0 -use_cmp=0)
    shift
fi

mapfile -t known < <(sed -n 's/^fuzz_\(.*\)_SOURCES.*/\1/p' tests/fuzz/Makefile.inc)
(($# > 0)) || set -- "${known[@]}"
for name; do
    [[ " ${known[*]} " == *" $name "* ]] && continue
    echo "dev fuzz: there is no target $name; choose from ${known[*]}" >&2
    exit 2
done

build_targets "$@"
status=0
for name; do
    report "$name" "${plan[@]}" || status=1
done
exit "$status"
