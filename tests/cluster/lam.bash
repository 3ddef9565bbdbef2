# shellcheck shell=bash
# LAM/MPI as tools/lam.sh builds it.

# lam_compile TOP PROGRAM: leaves it here, with ./lam-run CLIENT SERVER RANKS COMMAND... for a node.
lam_compile() {
    LAMMPICC=$CC "$1/build/lam/bin/mpicc" -O2 -DEITHER_MPI "-I$1" -o "$2" "$1/tests/programs/$2.c"
    cat >lam-run <<SCRIPT
#!/bin/bash
export PATH=$1/build/lam/bin:\$PATH TMPDIR=\$(mktemp -d)
trap 'lamhalt >/dev/null 2>&1; rm -rf "\$TMPDIR"' EXIT
unset "\${!SLURM_@}"
hostname >"\$TMPDIR/hosts"
lamboot -H -ssi boot rsh "\$TMPDIR/hosts" >&2
mpirun -ssi rpi tcp -client "\$1" "\$2" -np "\$3" "\${@:4}"
SCRIPT
    chmod a+rx lam-run "$2"
}
