#!/bin/sh
# removable.sh DIRECTORY: fail if Slurm, as configured there, would stop working without the plugins.
set -eu

needs=$(
    grep -Eins '^\s*MpiDefault\s*=\s*"?(mpi/)?(auto|pmgr)\b' "$1"/*.conf /dev/null || true
    grep -Ens '^\s*required\s+(\S*/)?rigging\.so' "$1/plugstack.conf" "$1"/plugstack.conf.d/*.conf || true
)
[ -n "$needs" ] || exit 0
printf 'Slurm would stop working without slurm-rigging. First take out:\n%s\n' "$needs" >&2
exit 1
