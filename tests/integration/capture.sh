#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An independent decoder reads our traffic, and it gives away no kernel address.
# needs: guests
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

pcap=$T/traffic.pcap

# Both ends of each area that this kernel has mapped. None in use is longer than 4 GiB.
mapped_addresses() {
	local type start size
	grep -oE '0xffff[0-9a-f]{12}' /proc/vmallocinfo
	readelf -lW /proc/kcore | while read -r type _ start _ _ size _; do
		[ "$type" != LOAD ] || printf '0x%x\n' "$start" $((start + size - 1))
	done
}

# A socket in the slab, an area of vmalloc's, and our own code.
sample_addresses() {
	awk 'NR == 2 { print $1 }' /proc/net/netlink
	awk 'NR == 1 { print substr($1, 3, 16) }' /proc/vmallocinfo
	cut -c 3- /sys/module/o2iblnd/sections/.text
}

ask_both() {
	local node
	for node in a b; do
		on $node "$(declare -f "$1"); $1"
	done
}

# Copies lines of hex, and adds each with its bytes reversed.
in_both_byte_orders() {
	local hex
	while read -r hex; do
		echo "$hex"
		fold -w 2 <<<"$hex" | tac | paste -sd ''
	done
}

# Filters lines of hex for pointers into these kernels' data or code, in either byte order,
# at any four-byte boundary. It knows data by the upper half of its address. Anything less
# exact would now and then match a sequence number or a random handle.
kernel_addresses() {
	grep -E "^(.{8})*($upper_halves|.{6}[89a-c].f{8}|f{8}[89a-c].{7})"
}

no_kernel_address() {
	local upper_halves sample
	upper_halves=$(ask_both mapped_addresses | cut -c 3-10 | grep -vx ffffffff | sort -u |
		in_both_byte_orders | paste -sd '|')
	ask_both sample_addresses | in_both_byte_orders >"$T/samples"
	[ "$(wc -l <"$T/samples")" = 12 ]
	while read -r sample; do
		kernel_addresses <<<"00000000$sample"
	done <"$T/samples"
	# A packet ends in a checksum, which could look like anything.
	packets "$pcap" 'udp.dstport == 4791' udp.payload | sed 's/.\{8\}$//' >"$T/hex"
	[ -s "$T/hex" ]
	fails kernel_addresses <"$T/hex"
}

# decoded TYPE [LNET_TYPE]
decoded() { grep -x "$1"$'\t'"${2-}" "$T/types"; }

all_types_appear() {
	local ack=0 put=1 get=2 reply=3
	decoded 0xc0		# CONNREQ
	decoded 0xc1		# CONNACK
	decoded 0xd1 $ack	# IMMEDIATE
	decoded 0xd1 $put
	decoded 0xd1 $get
	decoded 0xd1 $reply
	decoded 0xd2 $put	# PUT_REQ
	decoded 0xd3		# PUT_NAK
	decoded 0xd4		# PUT_ACK
	decoded 0xd5		# PUT_DONE
	decoded 0xd6 $get	# GET_REQ
	decoded 0xd7		# GET_DONE
}

# Otherwise /proc shows even root only hashes of addresses.
both 'echo 1 >/proc/sys/kernel/kptr_restrict'

# tshark knows stock's protocol, which is what one end without extensions gets.
on a load
on b load pack_messages=0 large_messages=0 remote_invalidate=0 replay=0
capture_start "$pcap"
on a "o2ibctl ping $B
	o2ibctl bench put $B --size 100,8K --count 12
	o2ibctl bench get $B --size 8K --count 2
	o2ibctl bench get $B --size 8K --count 1 --miss --timeout 1
	o2ibctl bench put $B --size 8K --count 1 --miss --timeout 1"
settled
capture_stop 0
packets "$pcap" lnet lnet.ib.type lnet.msg_type | sort -u >"$T/types"
check "tshark decodes each type of message as LNET" all_types_appear
check "and no type that the protocol lacks" fails grep -vE '^0x(c[01]|d[0-7])' "$T/types"
check "no kernel address is on the wire" no_kernel_address

on b 'o2ibctl set_param pack_messages=1 large_messages=1 remote_invalidate=1 replay=1'
capture_start "$pcap"
on a "o2ibctl bench put $B --size 101,4K,8K --count 48 --concurrency 24
	o2ibctl bench get $B --size 4K,8K --count 12
	exceeds 'nets/*/stats/packed' 0"
settled
capture_stop 0
check "nor is one with the extensions" no_kernel_address
