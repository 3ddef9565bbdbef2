# shellcheck shell=bash
# sysfs trees for the hosts of tools/fat-tree.sh.

# The GUID of n2, leaf1 or spine1.
guid() {
    case $1 in
    n*) printf '0x%016x' $((0x10000 + 16 * ${1#n})) ;;
    leaf*) printf '0x%016x' $((0x100000 + ${1#leaf})) ;;
    spine*) printf '0x%016x' $((0x200000 + ${1#spine})) ;;
    esac
}

# plant DIRECTORY <TREE: lines of "PATH = CONTENTS" or "PATH -> TARGET".
plant() {
    local path kind value
    while read -r path kind value; do
        [[ -d $1/${path%/*} ]] || mkdir -p "$1/${path%/*}"
        if [[ $kind == = ]]; then echo "$value" >"$1/$path"; else ln -sfn "$value" "$1/$path"; fi
    done
}

# A host with two NUMA nodes, and an adapter near the second that has one of its ports cabled.
host_tree() {
    local pci=devices/pci0000:80/0000:80:00.0 index port counter guid
    local hca=$pci/infiniband/mlx5_0
    guid=$(guid "$1")
    for index in 0 1; do
        echo "devices/system/cpu/cpu$index/topology/core_cpus = $((index + 1))"
        echo "devices/system/cpu/cpu$index/topology/package_cpus = $((index + 1))"
        echo "devices/system/node/node$index/cpumap = $((index + 1))"
    done
    printf '%s\n' "$pci/class = 0x020700" "$pci/local_cpus = 2" "$pci/numa_node = 1" \
        "$pci/current_link_width = 8" "$pci/max_link_width = 16" "$hca/board_id = MT_0000000223" \
        "$hca/node_guid = $(sed -E 's/^0x//; s/(....)(....)(....)/\1:\2:\3:/' <<<"$guid")" \
        "$hca/device -> ../.." "bus/pci/devices/0000:80:00.0 -> ../../../$pci" \
        "class/infiniband/mlx5_0 -> ../../$hca"
    printf "$hca/ports/1/%s\n" 'state = 4: ACTIVE' 'phys_state = 5: LinkUp' 'rate = 200 Gb/sec (4X HDR)'
    printf "$hca/ports/2/%s\n" 'state = 1: DOWN' 'phys_state = 2: Polling' 'rate = 10 Gb/sec (4X SDR)'
    for port in 1 2; do
        echo "$hca/ports/$port/link_layer = InfiniBand"
        for counter in symbol_error link_downed port_rcv_errors port_xmit_discards; do
            echo "$hca/ports/$port/counters/$counter = 0"
        done
    done
}
