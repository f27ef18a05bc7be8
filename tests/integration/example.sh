#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The API's example module PUTs to a peer and GETs the same bytes back.
# kernels: 6.12
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# The first line keeps last_word from reading what an earlier load logged.
example() {
	on "$1" "echo 'o2iblnd_example: is loaded next' >/dev/kmsg
		insmod \$MODULES/o2iblnd_example.ko ${2-}"
}

last_word() { on "$1" "dmesg | grep o2iblnd_example: | tail -n 1 | grep -F '$2'"; }

both load
example b
check "it greets a peer" example a "peer=$B"
check "the peer's handler saw the PUT" last_word b "$A wrote 5 bytes"
check "the GET read it back" last_word a 'read back "hello"'

on a rmmod o2iblnd_example
check "it greets its own NID" example a "peer=$A"
check "and reads that back" last_word a 'read back "hello"'

on a rmmod o2iblnd_example
on b unload
check "it fails when the peer has gone" fails example a "peer=$B"
check "with the cause in words" last_word a "nothing listens at the peer"
check "a loopback interface is refused for having no device" \
	on a "{ o2ibctl net add --net o2ib8 --if lo 2>&1 || true; } | grep 'no RDMA device'"
