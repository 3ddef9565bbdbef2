#!/bin/bash
# vm.sh v1|v2 COMMAND...: run a command as root in an emulated machine with that version of cgroups.
# It boots Debian's kernel, with swap and no network device. It sees this machine's files, but only
# its changes beneath the caller's directory last.
set -euo pipefail
HERE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
VM=$(realpath "$HERE/../../build")/vm

# A kernel may have some of them built in.
MODULES='virtio_pci|virtio_console|9pnet_virtio|9p|overlay|veth|bridge|tcp_diag|zram|loop|ext4|crc32c_generic'

# parts_of PACKAGE KINDS: the kernel packages that it depends on.
parts_of() {
    apt-cache depends "$1" | awk -v part="^linux-($2)-[0-9]" '$1 == "Depends:" && $2 ~ part { print $2 }'
}

fetch_kernel() (
    local image parts file
    image=$(parts_of linux-image-amd64 image)
    mapfile -t parts < <(parts_of "$image" 'base|binary|modules')
    local version=${image#linux-image-}
    echo "dev: fetching $image" >&2
    rm -rf "$VM"
    mkdir -p "$VM"/{kernel/usr/lib,root/bin,"root/lib/modules/$version"}
    cd "$VM"
    ln -s usr/lib kernel/lib
    apt-get -qq -o APT::Sandbox::User=root download "$image" "${parts[@]}"
    for file in ./*.deb; do dpkg-deb --fsys-tarfile "$file" | tar -x --keep-directory-symlink -C kernel; done
    depmod -b kernel "$version"
    grep -E "/($MODULES)\.ko(\.xz)?:" "kernel/lib/modules/$version/modules.dep" | tr -d : | tr ' ' '\n' |
        sort -u | cpio --quiet -pd -D "kernel/lib/modules/$version" "$VM/root/lib/modules/$version"
    find root -name '*.xz' -exec unxz {} +
    busybox depmod -b root "$version"
    cp /bin/busybox root/bin/
    find kernel -type f -name 'vmlinuz*' -exec mv {} vmlinuz \;
    rm -rf kernel ./*.deb
)

(
    flock --wait 900 9
    [[ -f $VM/vmlinuz ]] || fetch_kernel
) 9>"$VM.lock" >&2

RUN=$(mktemp -d)
trap 'jobs -pr | xargs -r kill 2>/dev/null; wait; rm -rf "$RUN"' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

cp -r "$VM/root" "$RUN/"
cp "$HERE/vm-init.sh" "$RUN/root/init"
printf %s "$PWD" >"$RUN/root/directory"
{
    export -p
    printf 'cd %q && exec' "$PWD"
    printf ' %q' "${@:2}"
} >"$RUN/root/command"
(cd "$RUN/root" && find . | cpio --quiet -o -H newc) >"$RUN/initrd"

# The guest's own writes to these pipes would bypass the offset of a file behind our output.
mkfifo "$RUN/out" "$RUN/err"
cat "$RUN/out" &
cat "$RUN/err" >&2 &
ports=()
for port in out err status; do
    ports+=(-chardev "file,id=$port,path=$RUN/$port" -device "virtserialport,chardev=$port,name=$port")
done
setpriv --pdeathsig KILL qemu-system-x86_64 -nodefaults -display none -no-reboot \
    -accel tcg,thread=multi -smp 2 -m 2G -kernel "$VM/vmlinuz" -initrd "$RUN/initrd" \
    -append "console=ttyS0 quiet panic=-1 mitigations=off init_on_alloc=0 CGROUPS=$1" \
    -virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap \
    -virtfs "local,path=${PWD//,/,,},mount_tag=caller,security_model=passthrough,multidevs=remap" \
    -serial "file:$RUN/console" -device virtio-serial "${ports[@]}" </dev/null &
wait $!
wait
if [[ ! -s $RUN/status ]]; then
    head -n 30 "$RUN/console" >&2
    echo "dev cluster: the emulated machine stopped early" >&2
    exit 125
fi
exit "$(<"$RUN/status")"
