#!/bin/bash
# confirm.sh MODEL, as a cluster's admin: holds real agents to the model of a step of their size.
# The ranks stop themselves between phases, and the kernel's counts are read while they stand.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=tests/bench/measure.bash
source tests/bench/measure.bash

MODEL=$(realpath "$1")
NODES=$(sinfo --noheader --format=%D)
RANKS=${RANKS:-10}
PORTS=(30000 30099)
STOP=signal=$(kill -l STOP)
PATIENCE_S=${PATIENCE_S:-120}
cd /run/cluster/home/user

# One line for each connection: this host, the other, bytes and segments with data.
connections() {
    local index
    local filter="( sport >= ${PORTS[0]} and sport <= ${PORTS[1]} ) or ( dport >= ${PORTS[0]} and dport <= ${PORTS[1]} )"
    {
        ss -HOtin state established "$filter"
        for ((index = 1; index <= NODES; index++)); do
            ss -N "n$index" -HOtin state established "$filter"
        done
    } | awk '
        function host(address) { gsub(/^\[::ffff:|\]?:[0-9]+$/, "", address); return address }
        { delete field
          for (i = 5; i <= NF; i++) if (split($i, part, ":") == 2) field[part[1]] = part[2]
          print host($3), host($4), field["bytes_sent"] - field["bytes_retrans"] + field["bytes_received"],
              field["data_segs_in"] + field["data_segs_out"] }'
}

# The highest peak of a node's agent, in bytes.
peak_memory() {
    local pid
    for pid in $(pgrep -x rigging-agent); do
        [[ /proc/$pid/ns/net -ef /proc/self/ns/net ]] || grep VmHWM "/proc/$pid/status"
    done | awk '$2 > peak { peak = $2 } END { print peak * 1024 }'
}

await() {
    local deadline=$((SECONDS + PATIENCE_S))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "confirm.sh: waited in vain for: $*" >&2 && return 1; }
        sleep 0.2
    done
}

are_stopped() {
    (($(pgrep --count --runstates T -- '-play$') == $1))
}

one_is_left() {
    (($(pgrep --count -- '-play$') == 1))
}

is_quiet() {
    mv now last
    connections >now
    cmp -s now last
}

# sample NAME [COUNT]: once that many ranks stand, save the connections and let the ranks go on.
sample() {
    await are_stopped "${2:-$((NODES * RANKS))}"
    echo >now
    await is_quiet
    cp now "$1"
    peak_memory >"$1.memory"
    pgrep --runstates T -- '-play$' | xargs kill -CONT
}

# growth BEFORE AFTER AGENT COLUMN: the most that one such agent's connections have carried since.
growth() {
    awk -v agent="$3" -v column="$4" -v login="$LOGIN" '
        ($1 == login) == (agent == "root") { sum[$1] += (NR == FNR ? -$column : $column) }
        END { for (host in sum) if (sum[host] > most) most = sum[host]; print most + 0 }' "$1" "$2"
}

# sockets AGENT
sockets() {
    awk '{ print $1, $2, 1 }' joined | growth <(echo) - "$1" 3
}

depth() {
    awk -v login="$LOGIN" '
        { from[NR] = $1; to[NR] = $2 }
        END { for (level[login] = depth = 0; !done; depth++) {
                  done = 1
                  for (i in from) if (from[i] in level && level[from[i]] == depth && !(to[i] in level)) {
                      level[to[i]] = depth + 1
                      done = 0
                  }
              }
              print depth - 1 }' joined
}

# modelled PHASE AGENT COLUMN
modelled() {
    awk -v phase="$1" -v agent="$2" -v name="$3" '
        NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i }
        $2 == phase && $3 == agent { print $column[name] }' model
}

# compare WHAT MODELLED REAL PERCENT
compare() {
    local difference=$(($3 - $2)) verdict=agrees
    ((100 * ${difference#-} <= $4 * $2)) || { verdict=DIFFERS && status=1; }
    printf '%-36s %10d %10d %6d%%  %s\n' "$@" "$verdict"
}

run_step() {
    user timeout $((5 * PATIENCE_S)) srun -N "$NODES" --ntasks-per-node="$RANKS" --mpi=auto --contain bash -c "
        pmgr-play open $STOP barrier $STOP allgather=4 $STOP gather=8192 barrier $STOP close &&
        exec pmi2-play init $STOP exchange $STOP finalize 0:$STOP" </dev/null &
    sample joined
    sample barrier
    sample allgather
    sample bulk
    sample initialized
    sample exchange
    await one_is_left
    sample exits 1
    wait $!
}

confirm() {
    sed "/^required/s|\$| fanout=$1 node-timeout=24h ports=${PORTS[0]}-${PORTS[1]}|" plugstack.conf \
        >/etc/slurm/plugstack.conf
    "$MODEL" --whole "$NODES" "$RANKS" "$1" join barrier allgather bulk exchange exits >model
    run_step
    heading "$NODES real nodes of $RANKS ranks, with a fan-out of $1:"
    printf '%-36s %10s %10s %7s\n' '' model real within
    compare 'depth' "$(modelled join node depth)" "$(depth)" 0
    compare 'sockets, busiest agent' "$(modelled barrier node sockets)" "$(sockets node)" 0
    compare 'sockets, root' "$(modelled barrier root sockets)" "$(sockets root)" 0
    compare 'barrier, messages, busiest agent' "$(modelled barrier node messages)" "$(growth joined barrier node 4)" 10
    compare 'barrier, bytes, busiest agent' "$(modelled barrier node bytes)" "$(growth joined barrier node 3)" 0
    compare 'allgather, bytes, busiest agent' "$(modelled allgather node bytes)" "$(growth barrier allgather node 3)" 0
    compare 'exchange, bytes, busiest agent' "$(modelled exchange node bytes)" "$(growth initialized exchange node 3)" 1
    compare 'all those, bytes, root' \
        $(($(modelled barrier root bytes) + $(modelled allgather root bytes) + $(modelled exchange root bytes))) \
        "$(growth joined exchange root 3)" 0
    compare 'exits, bytes, root' "$(modelled exits root bytes)" "$(growth exchange exits root 3)" 10
    compare 'bulk gather, memory, busiest agent' $(($(modelled bulk node heap) - $(modelled allgather node heap))) \
        $(($(<bulk.memory) - $(<allgather.memory))) 50
}

LOGIN=$(getent hosts login | cut -d ' ' -f 1)
status=0
cp /etc/slurm/plugstack.conf .
confirm 32
confirm 4
((status == 0))
