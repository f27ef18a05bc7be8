#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The documents against the live system: their commands, files and names.
# needs: guests
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/operator.sh
. "$TOP/tests/lib/operator.sh"

# In a guest the modules are not installed, and /etc is read-only.
modprobe() { insmod "$MODULES/$1.ko"; }

# runs DOCUMENT: its sh blocks, in order.
runs() {
	local commands
	# shellcheck disable=SC2016
	commands=$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$TOP/docs/$1")
	has "$commands" o2ibctl
	on a "$(declare -f modprobe); cd /tmp; set -x; ${commands//\/etc//tmp}"
}

# The paths that docs/ABI describes, each after its access: "RO /sys/...".
described() {
	awk '/^What:/ { paths[n++] = $2 }
	     /A symbolic link/ { while (n) print "LINK", paths[--n] }
	     match($0, /\((RO|RW|WO)\)/) {
		while (n) print substr($0, RSTART + 1, 2), paths[--n]
	     }' "$TOP/docs/ABI/sysfs-kernel-o2iblnd" | sort
}

abi() {
	on a o2ibctl net add --net o2ib9 --if eth0
	on a "fails o2ibctl ping $B_ADDR@o2ib9 >&2; o2ibctl ping $B >/dev/null
		eventually 5 test -e $S/failed_peers/$B_ADDR@o2ib9/state; find $S ! -type d -printf '%m %p\n'" |
		sed -E -e 's/^444/RO/; s/^644/RW/; s/^200/WO/; s/^777/LINK/' \
			-e 's,/conns_by_peer/.*,/conns_by_peer/<nid>/<id>,' \
			-e 's,/nets/[^/]+,/nets/<net>:<interface>,; s,/conns/[^/]+,/conns/<id>,' \
			-e 's,([/_]peers)/[^/]+,\1/<nid>,' \
			-e "s,$S/(closed|refused)/.*,$S/\\1/<reason>," | sort -u >"$T/live"
	on a o2ibctl net del --net o2ib9
	diff <(described) "$T/live"
}

one_value_each() {
	find "$S" -type f -perm -400 -exec grep -c '' {} + >/tmp/lines
	fails grep -v ':1$' /tmp/lines
}

# named DOCUMENT NAME...
named() {
	local name text
	text=$(<"$TOP/docs/$1")
	shift
	(($# > 10))
	for name; do
		[[ $text == *"\`$name\`"* ]] || { echo "$name is missing" && return 1; }
	done
}

unit() {
	local command
	on a unload
	while read -r command; do
		on a "$(declare -f modprobe); ${command//\/etc//tmp}"
	done < <(sed -n 's/^Exec[A-Za-z]*=//p' "$TOP/utils/o2iblnd.service")
	on a o2ibctl ping "$B"
}

on b load
at_exit on a rm -f /tmp/o2iblnd.conf
check "the commands of operating.md" runs operating.md
check "the commands of troubleshooting.md" runs troubleshooting.md
check "docs/ABI describes exactly the live tree" abi
check "each file reads as one line" at a one_value_each
mapfile -t names < <(on a ls "$S/closed")
check "troubleshooting.md has every reason" named troubleshooting.md "${names[@]}"
mapfile -t names < <(on a "modinfo -p \$MODULES/o2iblnd.ko | cut -d : -f 1")
check "operating.md has every parameter" named operating.md "${names[@]}"
check "the systemd unit's commands bring the exported nets up" unit
