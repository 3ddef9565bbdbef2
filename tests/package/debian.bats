#!/usr/bin/env bats
# shellcheck disable=SC2154
load system

@test "the packages install, with the sweeper's unit left off" {
    take_inventory
    HERE=/media/dist follow debian-packages 2
    is_installed /usr
}

@test "they depend on the release of Slurm that they were built for" {
    local release
    release=$(inside dpkg-query -W -f '${source:Upstream-Version}' slurmd)
    run inside dpkg-query -W -f '${Version}\n${Depends}' slurm-rigging
    expect 0 "\+slurm$release$" "slurm-wlm-basic-plugins \(>= $release\)" \
        "slurm-wlm-basic-plugins \(<< ${release%.*}.$((${release##*.} + 1))~\)"
}

@test "every program and library is hardened, and has its debug symbols" {
    local package file id count=0
    for package in "$TOP"/dist/*.deb; do dpkg-deb --extract "$package" "$BATS_TEST_TMPDIR"; done
    cd "$BATS_TEST_TMPDIR/usr"
    while read -r file; do
        run readelf --wide --file-header --program-headers --dynamic --notes --dyn-syms "$file"
        expect 0 'Type: +DYN' GNU_RELRO BIND_NOW 'GNU_STACK.* RW ' __stack_chk_fail
        expect_none 'R(UN)?PATH'
        id=$(sed -n 's/.*Build ID: //p' <<<"$output")
        [[ -s lib/debug/.build-id/${id:0:2}/${id:2}.debug ]]
        count=$((count + 1))
    done < <(find bin libexec lib/*-linux-* -type f ! -name '*.pc')
    ((count >= 18))
    nm --dynamic libexec/slurm-rigging/rigging-warden | grep 'printf_chk'
}

@test "from the packages, it runs the main job" {
    runs_the_main_job
}

@test "removal is refused while Slurm's configuration needs the plugins" {
    local each
    for each in 'slurm.conf:MpiDefault=auto' 'plugstack.conf.d/site.conf:required rigging.so fanout=4'; do
        inside sh -c "echo '${each#*:}' >/etc/slurm/${each%:*}"
        run inside dpkg --remove slurm-rigging
        inside rm "/etc/slurm/${each%:*}"
        expect '!0' 'Slurm would stop working' "^/etc/slurm/${each%:*}:1:${each#*:}$"
    done
    user srun --contain true
}

@test "removal leaves Slurm working, and the site's arguments for the next installation" {
    inside sed -i '/^required/s/$/ contain-max=procs=7/' /etc/slurm/rigging.conf
    inside apt-get remove -y slurm-rigging
    slurm_still_works
    HERE=/media/dist follow debian-packages 2
    start_cluster
    run user srun --contain=procs=8 true
    expect '!0' 'procs=7'
}

@test "purging leaves Slurm working, and nothing of ours" {
    inside srig fabric sweep --no-slurm --set transport=host --set ports=lo
    inside test -s /var/lib/slurm-rigging/fabric.snapshot
    follow packages
    inside apt-get autoremove -y --purge
    start_cluster
    runs_plain_jobs
    release cluster
    nothing_is_left
}

@test "programs build on the package for developers" {
    HERE=/media/dist follow debian-packages 2
    inside apt-get install -y --no-install-recommends gcc libc6-dev pkgconf
    builds_on_the_libraries
}
