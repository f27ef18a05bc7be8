#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Build the probe in DIR and write yes, no or error to DIR/answer.
#
# usage: probe.sh KDIR DIR
kdir=$1 dir=$2

answer() {
	echo "$1" >"$dir/answer"
	exit 0
}

# The caller's make options, warnings and language must not change an answer.
unset MAKEFLAGS MAKELEVEL W C LC_ALL LANGUAGE
export LANG=C LC_CTYPE=C LC_MESSAGES=C
make -C "$kdir" M="$dir" ${CC:+"CC=$CC"} \
	CONFIG_DEBUG_INFO_BTF_MODULES= modules >"$dir/log" 2>&1
status=$?

# With a vendor's RDMA stack, the symbols of the kernel's own do not count.
if [ -s "$dir/../displaced" ] && [ -f "$dir/probe.ko" ]; then
	nm -u "$dir/probe.ko" | grep -o -w -F -f "$dir/../displaced" |
		sed 's/.*/ERROR: "&" [chosen RDMA stack] undefined!/' >>"$dir/log"
fi

# Some kernels only warn of a symbol that is not exported.
error=$(grep -m 1 -E 'error:|ERROR:|undefined!' "$dir/log")
absent=$(cat "$dir/absent")

if [ "$status" = 0 ] && [ -z "$error" ] && [ -f "$dir/probe.ko" ]; then
	answer yes
fi
if [ -n "$absent" ] && printf '%s\n' "$error" | grep -q -E -e "$absent"; then
	answer no
fi
answer error
