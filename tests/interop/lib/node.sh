# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Inside a guest: run the Lustre in $LUSTRE over either driver. Modules load as
# at a site, through modprobe and its configuration, from a root under /run.

SITE=/run/site
SITE_MODULES=$SITE/lib/modules/$(uname -r)
export PATH=$SITE/bin:$PATH
export LD_LIBRARY_PATH=$SITE/lib
export LST_SESSION=1

site_modprobe() { "$SITE/modprobe" "$@"; }

# site_add_modules FILE...: those of them that this tree has.
site_add_modules() {
	local file
	for file; do
		[ ! -f "$file" ] || ln -sf "$file" "$SITE_MODULES/"
	done
	depmod -b "$SITE" 2>/dev/null
}

site_install() {
	[ ! -e "$SITE/ready" ] || return 0
	mkdir -p "$SITE_MODULES" "$SITE/bin" "$SITE/lib" "$SITE/modprobe.d"
	modprobe -qa sunrpc crc-t10dif rdma_cm
	# Every program searches here first, and a miss on 9p is slow.
	cp -a "$LUSTRE"/{lnet/utils/lnetconfig,lustre/utils}/.libs/*.so* "$SITE/lib/"
	ln -sf "$LUSTRE"/lnet/utils/.libs/{lnetctl,lst} \
		"$LUSTRE"/lustre/{utils/.libs/{lctl,lfs},scripts/lustre_rmmod} "$SITE/bin/"
	site_add_modules "$LUSTRE"/{libcfs,lnet}/libcfs/libcfs.ko \
		"$LUSTRE"/lnet/{lnet/lnet,selftest/lnet_selftest}.ko \
		"$LUSTRE"/lnet/klnds/*/{ko2iblnd,ksocklnd}.ko \
		"$MODULES"/o2iblnd{,_lnet}.ko
	sed "s|/usr/sbin/|/bin/sh $LUSTRE/lustre/scripts/|" \
		"$LUSTRE/lustre/conf/ko2iblnd.conf" >"$SITE/modprobe.d/ko2iblnd.conf"
	printf '#!/bin/sh\nMODPROBE_OPTIONS="%s" exec /sbin/modprobe "$@"\n' \
		"-d $SITE -C $SITE/modprobe.d" >"$SITE/modprobe"
	printf '#!/bin/sh\n%s "$@" || exec %s "$@"\n' "$SITE/modprobe" \
		"$(</proc/sys/kernel/modprobe)" >"$SITE/autoload"
	chmod +x "$SITE/modprobe" "$SITE/autoload"
	echo "$SITE/autoload" >/proc/sys/kernel/modprobe
	touch "$SITE/ready"
}

# use_driver ours|stock [LINE...]: with these lines in the site's configuration.
use_driver() {
	site_install
	echo "$1" >"$SITE/driver"
	rm -f "$SITE/modprobe.d/00-o2iblnd-lnet.conf"
	[ "$1" = stock ] || cp "$TOP/o2iblnd/lnet/00-o2iblnd-lnet.conf" "$SITE/modprobe.d/"
	printf '%s\n' ${MODULE_OPTIONS:+"options o2iblnd $MODULE_OPTIONS"} "${@:2}" \
		>"$SITE/modprobe.d/lustre.conf"
}

loaded_driver() {
	if grep -qE '^(in_kernel_)?ko2iblnd ' /proc/modules; then echo stock; fi
	if [ -d /sys/module/o2iblnd_lnet ]; then echo ours; fi
}

# lnet_start ours|stock [LINE...]: LNet, with no net yet.
lnet_start() {
	use_driver "$@"
	site_modprobe lnet
	lnetctl lnet configure
}

# net_add [OPTION...]: o2ib, on the first rail. If ours did not load, ko2iblnd
# would take its place and pass many a test.
net_add() {
	lnetctl net add --skip-mr-route-setup --net o2ib --if "$IF" "$@" &&
		same "$(loaded_driver)" "$(<"$SITE/driver")"
}

# nid_add NID: likewise, by --nid, which came after 2.15.
nid_add() {
	if grep -q 'LUSTRE_MINOR 15' "$LUSTRE/config.h"; then
		net_add
	else
		lnetctl net add --skip-mr-route-setup --nid "$1"
	fi
}

# lnet_up ours|stock [LINE...]: LNet on the first rail, ready for lst.
lnet_up() {
	lnet_start "$@"
	net_add --net o2ib
	site_modprobe lnet_selftest
}

# Newest first, which is users first.
unload_external() {
	local names
	names=$(awk '/\([A-Z]*O[A-Z]*\)$/ { print $1 }' /proc/modules)
	# shellcheck disable=SC2086
	[ -z "$names" ] || rmmod $names
}

lnet_down() {
	if [ -d /sys/module/lnet_selftest ]; then
		lst stop batch &>/dev/null || true
		lst end_session &>/dev/null || true
		rmmod lnet_selftest
	fi
	[ ! -d /sys/module/lnet ] || lnetctl lnet unconfigure
	unload_external
}

# field KEY: the first value of KEY in the YAML on standard input.
field() { awk -v key="$1:" '!found && sub("^[ -]*" key " *", "") { print; found = 1 }'; }

# shown KEY: of the first o2ib interface.
shown() { lnetctl net show --net o2ib -v 4 | field "$1"; }

lnet_stat() { lnetctl stats show | field "$1"; }

# lowest_health net|peer
lowest_health() {
	lnetctl "$1" show -v 4 | awk '
		/nid:/ { loopback = /@lo/ }
		/health value:/ && !loopback && (low == "" || $3 < low) { low = $3 }
		END { print low == "" ? 1000 : low }'
}

# How many messages have cost one of this node's interfaces health.
own_failures() {
	lnetctl stats show | awk '/ (local_.*|network_timeout)_count:/ { sum += $2; n++ }
		END { if (n) print sum; exit !n }'
}

# same ACTUAL EXPECTED
same() {
	[ "$1" = "$2" ] || { echo "got '$1', expected '$2'" >&2 && return 1; }
}

# prints EXPECTED COMMAND...
prints() { same "$("${@:2}")" "$1"; }

logged() { dmesg | grep -E "$1"; }

# The console reaches its own NID through the driver. ko2iblnd can lose the first
# message on such a connection, and lst does not recover from that.
# The lnetctl of 2.16 refuses a ping with a timeout, under either driver.
connect_to_self() {
	local options=(--timeout 3)
	! grep -q 'LUSTRE_MINOR 16' "$LUSTRE/config.h" || options=()
	eventually 30 lnetctl ping "${options[@]}" "$1"
}

# lst_open CLIENT_NID SERVER_NID: a session, whose default batch is empty.
lst_open() {
	connect_to_self "$1"
	lst new_session --force --timeout 300 interop
	lst add_group client "$1"
	lst add_group server "$2"
} >/dev/null

# lst_add LOOPS CONCURRENCY TEST...: LOOPS of -1 is for ever.
lst_add() {
	lst add_test --batch batch --loop "$1" --concurrency "$2" \
		--from client --to server "${@:3}" >/dev/null
}

lst_is_idle() { [[ $(lst query batch) == *"is stopped"* ]]; }

lst_has_no_errors() {
	local report
	report=$(lst_errors)
	(($(grep -c '^Total 0 error nodes' <<<"$report") == 2)) ||
		{ echo "$report" >&2 && return 1; }
}

lst_close() {
	lst stop batch
	lst end_session
} >/dev/null

# SIZE:OFFSET. lst allocates pages for the size alone, so the offset must fit.
BULK_SHAPES=(4096:0 4104:4088 65536:0 65528:8 1048576:0 1046520:2056)
BULK_IN_FLIGHT=2

# lst_prepare CLIENT_NID SERVER_NID: pings, and checked reads and writes of each
# shape, all at once. Together they want more credits than a depth of 8 has.
lst_prepare() {
	local shape direction
	lst_open "$1" "$2"
	lst_add 4 16 ping
	for shape in "${BULK_SHAPES[@]}"; do
		for direction in read write; do
			lst_add 1 $BULK_IN_FLIGHT brw $direction check=full \
				size="${shape%:*}" off="${shape#*:}"
		done
	done
}

bulk_bytes() {
	local shape bytes=0
	for shape in "${BULK_SHAPES[@]}"; do
		bytes=$((bytes + BULK_IN_FLIGHT * ${shape%:*}))
	done
	echo $bytes
}

# The counts of failed RPCs, for each node that has any.
lst_errors() { lst show_error client server 2>&1; }

# lst_run_to_end: what was prepared. LNet's counters show that the bytes moved.
lst_run_to_end() {
	local before after counter moved
	before=$(lnetctl stats show)
	lst run batch >/dev/null
	sleep 1
	eventually 60 lst_is_idle
	after=$(lnetctl stats show)
	for counter in send_length recv_length; do
		moved=$(($(field $counter <<<"$after") - $(field $counter <<<"$before")))
		echo "$counter grew by $moved"
		((moved >= $(bulk_bytes)))
	done
}

lst_exercise() {
	lst_run_to_end
	lst_has_no_errors
}

lst_verify() {
	lst_prepare "$@"
	lst_exercise
	lst_close
}

# lst_background CLIENT_NID SERVER_NID [PINGS]: checked bulk data both ways, and
# so many pings at a time, until stopped.
lst_background() {
	lst_open "$1" "$2"
	[ -z "${3-}" ] || lst_add -1 "$3" ping
	lst_add -1 2 brw read check=full size=64k
	lst_add -1 2 brw write check=full size=64k
	lst run batch >/dev/null
}

stat_exceeds() { (($(lnet_stat "$1") > $2)); }

# is_sending FROM_NID TO_NID: our driver has posted a message that the peer has not taken.
is_sending() {
	grep -A 3 " $1 to $2\$" /sys/kernel/debug/o2iblnd/conns |
		grep -E 'waiting_for_completion=[1-9]'
}

rail_sends() { lnetctl net show --net "$1" -v 4 | field send_count; }
rail_exceeds() { (($(rail_sends "$1") > $2)); }

# rail_carries NET: it sends more than recovery pings could account for.
rail_carries() {
	local before
	before=$(rail_sends "$1")
	sleep 1
	rail_exceeds "$1" $((before + 20))
}

# shows KEY=VALUE...: lnetctl does, for the first o2ib interface.
shows() {
	local setting yaml
	yaml=$(lnetctl net show --net o2ib -v 4)
	for setting; do
		same "${setting%=*}=$(field "${setting%=*}" <<<"$yaml")" "$setting" || return
	done
}

lctl_list() { lctl --net o2ib "$1" | xargs; }

transport_is_empty() {
	local counts
	counts=$(grep . /sys/kernel/o2iblnd/objects/*) && ! grep -v ':0$' <<<"$counts"
}

rdma_is_unused() {
	local kind resources
	for kind in cm_id qp cq mr pd; do
		resources=$(rdma resource show $kind)
		fails grep o2iblnd <<<"$resources"
	done
}
