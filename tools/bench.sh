#!/bin/bash
# ./dev bench [NAME]: each benchmark runs as the admin of a fresh cluster, unless it starts its own.
set -euo pipefail

benchmarks=(tests/bench/*.sh)
(($# == 0)) || benchmarks=("tests/bench/$1.sh")
if [[ ! -f ${benchmarks[0]} ]]; then
    echo "dev bench: no benchmark '$1'; choose from: $(basename -s .sh tests/bench/*.sh | xargs)" >&2
    exit 2
fi
for benchmark in "${benchmarks[@]}"; do
    if grep -q 'starts clusters of its own' "$benchmark"; then
        "$benchmark"
    else
        ./dev cluster --root -- "$benchmark"
    fi
done
