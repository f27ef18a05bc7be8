# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Two guests that boot from $ROOT, a on $OLD and b on $NEW. They see no
# other file of this machine's.

# The agent is all that they get of the checkout.
install_agent() {
	(cd "$TOP" && tar -c scripts/guest/{agent,fabric}.sh tests/lib/node.sh) | tar -x -C "$ROOT/opt"
	cat >"$ROOT/etc/systemd/system/agent.service" <<-EOF
	[Unit]
	Wants=o2iblnd.service
	After=o2iblnd.service
	[Service]
	EnvironmentFile=/lab/env
	ExecStart=bash /opt/scripts/guest/agent.sh
	StandardOutput=kmsg
	EOF
	# None of this is needed, and it takes an emulated guest a minute.
	rm -rf "${ROOT:?}"/lib/systemd/{system/sysinit.target.wants,system-generators}
}

root_initramfs() {
	local tree=initramfs.d module n=10
	mkdir -p $tree/{modules,lower,changes,root}
	cp "$(command -v busybox)" "$TOP/tests/packages/lib/init" $tree
	modprobe -d "$ROOT" -S "$1" -C /dev/null --show-depends \
		-a virtio_pci virtio_net 9pnet_virtio 9p overlay |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r module; do
			n=$((n + 1))
			xz -dcf "$module" >"$tree/modules/$n.ko"
		done
	(cd $tree && find . | cpio -o -H newc -R 0:0 --quiet)
}

# start_from_root NODE RELEASE [KERNEL_ARGUMENT]
start_from_root() (
	local share=local,security_model=none,multidevs=remap
	cd "$LAB/$1" || exit
	mkdir share
	printf '%s="%s"\n' TOP /opt NODE "$1" ADDRESSES "$(addresses "$1")" >share/env
	root_initramfs "$2" >initramfs
	mkfifo agent.in agent.out boot.done
	: >console.log
	# shellcheck disable=SC2046
	qemu-system-x86_64 -machine q35 -nodefaults -display none $(accelerator) -m 1024 \
		-kernel "$ROOT/boot/vmlinuz-$2" -initrd initramfs \
		-append "$KERNEL_ARGUMENTS ${3-}" \
		-serial file:console.log -chardev pipe,id=agent,path=agent -serial chardev:agent \
		-virtfs "$share,mount_tag=root,path=$ROOT,readonly=on" \
		-virtfs "$share,mount_tag=lab,path=share" \
		$(wiring "$1") </dev/null >qemu.log 2>&1 &
	echo $! >pid
	dispatch_replies </dev/null >/dev/null 2>&1 &
	echo $! >dispatcher
	until [ -S ../cable1 ]; do
		guest_alive "$1" || { cat qemu.log >&2 && exit 1; }
		sleep 0.1
	done
)

# boot [systemd]: with that, b starts systemd, and the agent after our unit.
boot() {
	install_agent
	LAB=$(mktemp -d -t o2iblnd.XXXXXX)
	mkdir "$LAB"/{a,b}
	at_exit power_off
	start_from_root a "$OLD"
	start_from_root b "$NEW" ${1:+systemd.unit=agent.service}
	guests_wait a b
	prints "$OLD" on a uname -r
	prints "$NEW" on b uname -r
	both "test ! -e $TOP/Makefile && fabric_up rxe"
}

power_off() {
	[ -d "$LAB" ] || return 0
	cp "$LAB/a/console.log" "$T/a.console"
	cp "$LAB/b/console.log" "$T/b.console"
	guests_stop
}

quiet_end() {
	both unload
	power_off
	fails grep -aE "$KERNEL_COMPLAINT" "$T"/[ab].console
}

verified_transfer() {
	both modprobe o2iblnd_selftest
	on a "eventually 30 o2ibctl ping $B --timeout 3"
	bench a put --size 64,1M --count 4
	bench b get --size 64,1M --count 4
}

# runs_in_guests: the checks that every way of installing must pass.
runs_in_guests() {
	check "guests boot from the root, without the checkout" boot
	check "modprobe o2iblnd works on both kernels" both "modprobe o2iblnd 'networks=o2ib0(eth0)'"
	check "verified data moves between them" verified_transfer
	check "the modules unload, and neither kernel complains" quiet_end
}
