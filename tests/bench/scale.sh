#!/bin/bash
# ./dev bench scale: the model of a step of up to a million ranks, then the same counts on 32 real
# nodes. It starts clusters of its own.
set -euo pipefail
shopt -s inherit_errexit
TOP=$PWD
# shellcheck source=tools/build.sh
source tools/build.sh
# shellcheck source=tests/bench/measure.bash
source tests/bench/measure.bash

MODEL=build/obj/scale-model

# Each of the last three phases ends the step, so each needs a run of its own.
run_model() (
    ulimit -d $((4 << 20))
    for nodes in 10 100 1000 10000; do
        $MODEL $nodes 100 32 join barrier bcast gather allgather exchange meeting exits
        $MODEL $nodes 100 32 join failure | tail -n 2
        $MODEL $nodes 100 32 join timeout | tail -n 2
    done
)

# table AGENT
table() {
    awk -v agent="$1" '
        function size(bytes,    unit) {
            for (unit = 1; bytes >= 1000; unit++) bytes /= 1000
            return sprintf("%.3g %s", bytes, units[unit])
        }
        BEGIN {
            split("B kB MB GB", units)
            format = "%-10s %6s %9s %9s %9s %8s %8s %6s %6s %9s\n"
            printf format, "phase", "nodes", "messages", "bytes", "heap", "CPU-ms", "sockets", "MUNGE",
                "depth", "model-ms"
        }
        $3 != agent { next }
        !($2 in lines) { order[++count] = $2 }
        { lines[$2] = lines[$2] sprintf(format, $2, $1, $4, size($5), size($6), sprintf("%.1f", $10 / 1000),
                                        $8, $9, $11, sprintf("%.1f", $12 / 1000)) }
        END { for (i = 1; i <= count; i++) printf "%s", lines[order[i]] }' <<<"$lines"
}

build
quietly make -C build/obj scale-model
lines=$(run_model)
heading "The model, with 100 ranks on each node and a fan-out of 32." "" "The busiest agent:"
table node
heading "The root agent, beside srun:"
table root
./dev cluster -N 32 --root -- tests/scale/confirm.sh "$MODEL"
