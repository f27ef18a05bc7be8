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

# start_from_root NODE RELEASE [KERNEL_ARGUMENT]
start_from_root() (
	cd "$LAB/$1" || exit
	mkdir -p share initramfs.d/{lower,changes,root}
	{ node_variables "$1" && echo TOP=/opt; } >share/env
	pack_initramfs "$TOP/tests/packages/lib/init" "$ROOT" "$2" overlay
	launch "$1" "$ROOT/boot/vmlinuz-$2" "${3-}" -virtfs "$(shared root "$ROOT"),readonly=on"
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
