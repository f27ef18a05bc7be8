#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual's lst recipe finds a wrong MTU under LNet, and IPv6 is refused with a reason.
# kernels: lustre
# timeout: 600
# needs: guests
# shellcheck disable=SC2016 source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

LIMIT=200
RECIPE=$(sed -n '/^    export LST_SESSION/,/^$/p' "$TOP/docs/troubleshooting.md")

# recipe read|write: leaves what it printed in /tmp/recipe.
recipe() { lustre_on a "{ ${RECIPE/brw read/brw $1}; } 2>&1 | tee /tmp/recipe"; }

passes() {
	local before
	before=$(lustre_on a lnet_stat "$2")
	recipe "$1"
	lustre_on a "prints 2 grep -c '^Total 0 error nodes' /tmp/recipe
		stat_exceeds $2 $((before + 1048576))"
}

# Here only what b sends is lost, so a write would pass.
finds_it() {
	on b ip link set eth0 mtu 1500
	recipe read
	on a "grep '^Total 1 error nodes' /tmp/recipe"
}

refuses_ipv6() {
	lustre_on a "ip address add 2001:db8::1/64 dev eth1 nodad; dmesg -C
		fails lnetctl net add --skip-mr-route-setup --nid 2001:db8::1@o2ib1
		logged 'only IPv4 addresses are supported'
		fails lnetctl net show --net o2ib1; lnetctl ping $B"
}

at_exit "on b ip link set eth0 mtu 4200"
lustre_each "lnet_up ours" "lnet_up stock"
check "the recipe reads a MiB on a good path" passes read recv_length
check "and writes one" passes write send_length
check "an IPv6 NID is refused, and the other net goes on" refuses_ipv6
check "the recipe shows an error when the peer's MTU is too small" finds_it
