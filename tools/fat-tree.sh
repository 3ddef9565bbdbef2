#!/bin/bash
# fat-tree.sh HOSTS LEAVES SPINES [PODS]: a topology for ibsim at 4x HDR, with HOSTS on each leaf.
# Each pod has that many leaves and spines, and cores join the pods' spines by double links.
# Host N is "nN mlx5_0" with GUID 0x10000 + 16 N; leaf, spine and core N have 0x100000, 0x200000
# and 0x300000 + N. ibsim attaches its clients to the last host.
set -euo pipefail

[[ $* =~ ^[0-9]+(\ [0-9]+){2,3}$ ]] || { sed -n '2,3s/^# //p' "$0" >&2 && exit 2; }

awk -v hosts="$1" -v leaves="$2" -v spines="$3" -v pods="${4:-1}" '
function add(kind, guid, name) {
    id = sprintf("%s-%016x", kind == "Ca" ? "H" : "S", guid)
    order[++count] = id; kinds[id] = kind; guids[id] = guid; names[id] = name
    return id
}
function join(a, b) {
    ports[a]++; ports[b]++
    lines[a] = lines[a] sprintf("[%d]\t\"%s\"[%d]\t# \"%s\" lid 0 4xHDR\n", ports[a], b, ports[b], names[b])
    lines[b] = lines[b] sprintf("[%d]\t\"%s\"[%d]\t# \"%s\" lid 0 4xHDR\n", ports[b], a, ports[a], names[a])
}
BEGIN {
    for (n = pods * leaves * hosts; n >= 1; n--) host[n] = add("Ca", 65536 + 16 * n, "n" n " mlx5_0")
    for (n = 1; n <= pods * leaves; n++) leaf[n] = add("Switch", 1048576 + n, "leaf" n)
    for (n = 1; n <= pods * spines; n++) spine[n] = add("Switch", 2097152 + n, "spine" n)
    for (n = 1; n <= pods * leaves * hosts; n++) join(host[n], leaf[int((n - 1) / hosts) + 1])
    for (n = 1; n <= pods * leaves; n++)
        for (s = 1; s <= spines; s++) join(leaf[n], spine[int((n - 1) / leaves) * spines + s])
    for (n = 1; pods > 1 && n <= spines * int(leaves / 2); n++) {
        core = add("Switch", 3145728 + n, "core" n)
        for (p = 0; p < 2 * pods; p++) join(spine[int(p / 2) * spines + (n - 1) % spines + 1], core)
    }
    for (n = 1; n <= count; n++) {
        id = order[n]
        printf "%sguid=0x%x\n", kinds[id] == "Ca" ? "ca" : "switch", guids[id]
        printf "%s\t%d \"%s\"\t# \"%s\"\n%s\n", kinds[id], ports[id], id, names[id], lines[id]
    }
}'
