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
	local address n=0
	for address in $ADDRESSES; do
		echo "link set eth$n mtu 4200 up"
		echo "address add $address/24 dev eth$n"
		n=$((n + 1))
	done | ip -batch -
	ip link set lo up
	[ "$NODE" = c ] ||
		printf "link add $1%d type $1 netdev eth%d\n" 0 0 1 1 | rdma -b -
}

# guest_clean: leave nothing of the last test, or fail.
guest_clean() {
	local knob
	for knob in /sys/kernel/debug/fail*/probability; do
		[ ! -e "$knob" ] || echo 0 >"$knob"
	done
	unload
	if grep -E '\([A-Z]*O[A-Z]*\)$' /proc/modules; then
		echo "these modules are still loaded" >&2
		return 1
	fi
	fabric_clear
}

# kmemleak reports an object once two scans agree and it is five seconds old.
leak_scan() {
	local kmemleak=/sys/kernel/debug/kmemleak start=$SECONDS
	echo scan >$kmemleak
	((SECONDS - start > 5)) || sleep $((6 - SECONDS + start))
	echo scan >$kmemleak
	! grep . $kmemleak
}
