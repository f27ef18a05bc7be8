# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Inside a guest: put its network and its RDMA devices into a known state.

# fabric_clear: undo whatever a test did to the network.
fabric_clear() {
	local path
	for path in /sys/class/infiniband/*; do
		[ ! -e "$path" ] || rdma link delete "${path##*/}"
	done
	[ ! -d /run/netns ] || ip -all netns delete
	for path in /sys/class/net/*/; do
		path=${path%/}
		case ${path##*/} in
		lo) ;;
		eth[0-9]) printf '%s\n' "link set ${path##*/} down nomaster" \
			"address flush dev ${path##*/}" \
			"neighbour flush dev ${path##*/} nud all" ;;
		*) echo "link delete ${path##*/}" ;;
		esac
	done | ip -batch -
	# Deleting a queueing discipline that is not there is an error.
	printf 'qdisc delete dev eth%s\n' {0,1}\ {root,ingress} |
		tc -force -batch - 2>/dev/null || true
}

# fabric_up PROVIDER: addresses, and an RDMA device on each rail.
fabric_up() {
	local address n=0 commands='link set lo up' devices=''
	for address in $ADDRESSES; do
		commands+=$'\n'"link set eth$n mtu 4200 up"
		commands+=$'\n'"address add $address/24 dev eth$n"
		[[ $address == 203.* ]] || devices+="link add $1$n type $1 netdev eth$n"$'\n'
		n=$((n + 1))
	done
	ip -batch - <<<"$commands"
	printf %s "$devices" | rdma -b -
}

# guest_clean: leave nothing of the last test, or fail.
guest_clean() {
	local knob
	for knob in /sys/kernel/debug/fail*/probability; do
		[ ! -e "$knob" ] || echo 0 >"$knob"
	done
	# Commands that were just killed may still hold a module.
	eventually 20 unload
	if grep -E '\([A-Z]*O[A-Z]*\)$' /proc/modules; then
		echo "these modules are still loaded" >&2
		return 1
	fi
	fabric_clear
}

KMEMLEAK=/sys/kernel/debug/kmemleak

# kmemleak reports an object once two scans agree and it is five seconds old.
leak_scan() {
	local start=$SECONDS
	echo scan >$KMEMLEAK
	((SECONDS - start > 5)) || sleep $((6 - SECONDS + start))
	echo scan >$KMEMLEAK
	fails grep . $KMEMLEAK
}

device_delete() { rdma link delete "${1}0"; }
device_add() { rdma link add "${1}0" type "$1" netdev "${2:-eth0}"; }

# drop_arriving MATCH...: lose the packets that a u32 filter matches.
drop_arriving() {
	tc -batch - <<-EOF
	qdisc add dev eth0 ingress
	filter add dev eth0 ingress protocol ip u32 $* action drop
	EOF
}

# The same in two steps, for a node with traffic: the first can break a
# connection of Soft-RoCE, so it must come before there is one.
prepare_to_drop() { tc qdisc add dev eth0 ingress; }
start_dropping() { tc filter add dev eth0 ingress protocol ip u32 "$@" action drop; }
stop_dropping() { tc filter delete dev eth0 ingress; }

CM_PACKET='match ip dport 4791 0xffff match u8 0x64 0xff at 28'

# drop_cm ATTRIBUTE: lose one kind of CM message. Its number follows the IP,
# UDP, base and datagram headers and 16 bytes of the MAD.
drop_cm() { drop_arriving "$CM_PACKET" match u16 "$1" 0xffff at 64; }

has_dropped() { [[ $(tc -s filter show dev eth0 ingress) =~ dropped\ [1-9] ]]; }
drop_nothing() { tc qdisc delete dev eth0 ingress; }

# vmalloc answers a failure with a stack trace, which would read as a complaint.
spare_vmalloc() {
	local knobs=/sys/kernel/debug/failslab start end
	(($(<$knobs/reject-end) == 0)) || return 0
	{ read -r start _ && read -r end _; } < <(
		grep -m 1 -A 1 -E ' __vmalloc_node_range(_noprof)?$' /proc/kallsyms)
	echo "0x$start" >$knobs/reject-start
	echo "0x$end" >$knobs/reject-end
}

# fail_allocations PERCENT: of those made with o2iblnd.ko on the stack.
fail_allocations() {
	local knobs=/sys/kernel/debug/failslab name address start
	while read -r name _ _ _ _ address _; do
		[ "$name" != o2iblnd ] || start=$address
	done </proc/modules
	spare_vmalloc
	echo 0 >$knobs/verbose
	echo N >$knobs/ignore-gfp-wait
	echo -1 >$knobs/times
	echo "${start:?}" >$knobs/require-start
	printf '%#x\n' $((start + $(</sys/module/o2iblnd/coresize))) >$knobs/require-end
	echo "$1" >$knobs/probability
}

# The order to disconnect is itself an allocation that may fail.
force_disconnect() { eventually 20 eval 'echo all >$SYS/disconnect'; }
