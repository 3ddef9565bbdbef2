#!/bin/bash
# The fabric of these tests and the demo: nine hosts, three on each leaf, and two spines.
set -euo pipefail

"$(dirname "$0")/../../tools/fat-tree.sh" 3 3 2 | sed -E '
    s/"n3 mlx5_0"/"MT4123 ConnectX6 Mellanox Technologies"/
    /"H-0000000000010040"/,+1 s/(\[1\]\t"S-0000000000100002"|"n4 mlx5_0" lid)(.*)4xHDR/\1\21xHDR/'
