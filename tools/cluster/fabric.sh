# shellcheck shell=bash disable=SC2154
# --fabric: ibsim, OpenSM, and modules from tests/fixture. ibsim takes commands at $FABRIC/console.

FABRIC=$STATE/fabric

ibsim_listens() {
    kill -0 "$1" 2>/dev/null || die "ibsim refused $CLUSTER_FABRIC: $(tail -n 3 "$STATE/log/ibsim.log")"
    grep -q "$IBSIM_SOCKNAME:ctl" /proc/net/unix
}

subnet_is_up() {
    kill -0 "$1" 2>/dev/null || die "OpenSM could not bring $CLUSTER_FABRIC up"
    grep -qs 'SUBNET UP' "$STATE/log/opensm.log"
}

# Both ends of a link get the number of the line that first has it.
number_cables() {
    ibsim-run ibnetdiscover --ports 2>/dev/null | awk '$7 == "-" {
        near = $4 " " $3; far = $11 " " $10
        print near, cable[near] = far in cable ? cable[far] : NR }' >cables
}

# Only a sweep runs on the simulator: umad2sim would mislead other programs.
wrap_srig() {
    mkdir bin
    cat >bin/srig <<EOF
#!/bin/bash
[[ \$1\$2 != fabricsweep ]] || export LD_PRELOAD=$PREFIX/lab/fabric-fixture.so:$(echo /usr/lib/*/umad2sim/libumad2sim.so)
exec $PREFIX/bin/srig "\$@"
EOF
    chmod +x bin/srig
    PATH=$FABRIC/bin:$PATH
}

start_fabric() {
    local source
    source=$(realpath "$CLUSTER_FABRIC")
    export IBSIM_SOCKNAME=cluster
    mkdir -m 1777 "$FABRIC"
    cd "$FABRIC" || return
    mkfifo -m 666 console
    install -m 666 /dev/null rules
    # ibsim 0.10 would run a link at SDR if it has no name for its speed.
    sed -E 's/([0-9]x)[NX]DR/\1HDR/' "$source" >topology
    setsid ibsim -s -N 8192 -S 1024 -P 65536 topology 0<>console &>"$STATE/log/ibsim.log" &
    await ibsim ibsim_listens $!
    # It sweeps only when a switch reports a change.
    OSM_CACHE_DIR=. OSM_TMP_DIR=. setsid ibsim-run opensm --sweep 0 -d 2 \
        --log_file "$STATE/log/opensm.log" &>/dev/null &
    await OpenSM subnet_is_up $!
    number_cables
    wrap_srig
    cd "$OLDPWD" || return
}
