#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An independent decoder reads our traffic, and it gives away no kernel address.
# needs: guests
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

pcap=$T/traffic.pcap

# Filters lines of hex for x86-64 pointers into the kernel's data or code, in
# either byte order, at any four-byte boundary.
kernel_addresses() {
	grep -E '^(.{8})*(.{10}[89a-e].ffff|ffff[89a-e].{11}|.{6}[89a-c].f{8}|f{8}[89a-c].{7})'
}

no_kernel_address() {
	local sample
	for sample in 00000000ffff888004c01000 0010c0048088ffff 00a012c0ffffffff; do
		kernel_addresses <<<$sample
	done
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
