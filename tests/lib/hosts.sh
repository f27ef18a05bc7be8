# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Two real hosts in place of guests. $HOSTS is "HOST:INTERFACE HOST:INTERFACE".
# Each has this checkout at the same path, built with "make TESTS=1", and lets
# us in as root.

declare -A host_name=() host_interface=()
read -r host_a host_b <<<"$HOSTS"
[[ $host_a == ?*:?* && $host_b == ?*:?* ]] ||
	die 'HOSTS must be "HOST:INTERFACE HOST:INTERFACE"'
host_name=([a]=${host_a%:*} [b]=${host_b%:*})
host_interface=([a]=${host_a##*:} [b]=${host_b##*:})

# node_run NODE SECONDS COMMAND [LOG]
node_run() {
	local script
	printf -v script 'export %s=%q\n' NODE "$1" TOP "$TOP" \
		IF "${host_interface[$1]}" LUSTRE "${LUSTRE-}"
	script+='export MODULES=$(make -s -C "$TOP" builddir) LC_ALL=C
		PATH=$TOP/build/utils:$PATH:/usr/sbin:/sbin
		. "$TOP/tests/lib/node.sh"; cd /tmp; set -e -o pipefail
		'$3
	# shellcheck disable=SC2086
	(
		[ -z "${4-}" ] || exec >"$4" 2>&1
		exec timeout $(($2 + 10)) ${SSH:-ssh -o BatchMode=yes} "${host_name[$1]}" \
			"timeout $2 bash -c ${script@Q}" </dev/null
	)
}

host_address() {
	node_run "$1" 30 'ip -4 -o address show dev "$IF"' |
		awk '{ sub("/.*", "", $4); print $4; exit }' | grep .
}
