#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What an administrator does with ko2iblnd works with ours, and LNet gets
# ko2iblnd when ours will not load.
# kernels: lustre lustre-lts
# timeout: 600
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

LIMIT=120
PARAMETERS=/sys/module/ko2iblnd/parameters

edited_options() {
	lustre_on a "lnet_up ours 'options ko2iblnd peer_credits=16 keepalive=7'
		dmesg -C; lustre_rmmod; logged 'o2iblnd holds rdma_cm .*modprobe -r ko2iblnd'
		lnet_up ours 'options ko2iblnd peer_credits=32'
		shows peer_credits=32; prints 100 cat $PARAMETERS/keepalive"
}

comes_and_goes() {
	lustre_on a "fails site_modprobe -r ko2iblnd; lnetctl ping $B
		lustre_rmmod; site_modprobe -r ko2iblnd; fails grep o2iblnd /proc/modules
		site_modprobe ko2iblnd peer_credits=64; prints ours loaded_driver
		site_modprobe ko2iblnd; prints 64 cat $PARAMETERS/peer_credits
		site_modprobe -r ko2iblnd; fails grep o2iblnd /proc/modules
		[ ! -e $PARAMETERS ]"
}

loaded_first() {
	lustre_on a "lnet_down; site_modprobe o2iblnd
		lnet_up ours 'options ko2iblnd peer_credits=32'; shows peer_credits=32"
}

# As when o2iblnd.service has brought nets up before LNet starts.
in_use() {
	lustre_on a "lnet_down; site_modprobe o2iblnd 'networks=o2ib1(eth1)'
		lnet_up ours 'options ko2iblnd peer_credits_hiw=200 peer_credits=512 credits=1024' \
			'options ko2iblnd timeout=33 service=987 ipif_name=ib0'
		logged 'in use, so it keeps'
		shows peer_credits=255 peercredits_hiw=200 credits=1024
		prints 33 cat $PARAMETERS/timeout; lnetctl ping $B
		lustre_rmmod; site_modprobe -r ko2iblnd 2>&1 | grep 'stays and holds rdma_cm'
		reads nets/o2ib1:eth1/peer_credits 8"
}

every_parameter() {
	lustre_on a "lnet_down
		lnet_up ours 'options ko2iblnd peer_credits=300 ntx=2048 conns_per_peer=127'
		for name in \$(modinfo -p \$SITE_MODULES/ko2iblnd.ko | cut -d: -f1); do
			grep -H . $PARAMETERS/\$name
		done
		prints '255 2048 127' xargs -a <(cat $PARAMETERS/{peer_credits,ntx,conns_per_peer})
		prints \$(lnetctl global show | field lnd_timeout) cat $PARAMETERS/timeout
		echo 9 >$PARAMETERS/keepalive; prints 9 o2ibctl get_param -n keepalive
		fails tee $PARAMETERS/retry_count <<<many"
}

# These two commands came after 2.15.
lnetctl_finds_them() {
	lustre_on a "lnetctl net set --lnd-timeout 41 --net o2ib; eventually 5 reads 'nets/*/timeout' 41
		lnetctl service-id | grep 'value: 0xdb030601'"
}

many_connections() {
	lustre_on a "lnet_down; lnet_up ours 'options ko2iblnd conns_per_peer=100'
		lnetctl ping $B; eventually 60 prints '$B [100]' lctl_list peer_list"
}

omni_path() {
	lustre_on a "lnet_down; rdma dev set ${PROVIDER}1 name hfi1_0
		lnet_up ours 'options ko2iblnd credits=512'
		shows peer_credits=32 conns_per_peer=4 credits=512
		rdma dev set hfi1_0 name ${PROVIDER}1"
}

# falls_back CAUSE COMMAND [LINE]: after COMMAND, which may spoil our modules.
# The transport stays only if it has a net.
falls_back() {
	lustre_on a "lnet_down; dmesg -C; $2
		lnet_start ours 'options ko2iblnd peer_credits=16 ${3-}'
		lnetctl net add --skip-mr-route-setup --net o2ib --if eth0
		prints stock loaded_driver; shows peer_credits=16
		logged 'o2iblnd: not loaded, so LNet gets ko2iblnd'; logged '$1'
		[ ! -d /sys/module/o2iblnd ] || reads 'nets/*/link' up
		lnetctl net del --net o2ib; site_modprobe -r ko2iblnd; prints '' loaded_driver
		site_add_modules \$MODULES/o2iblnd{,_lnet}.ko"
}

# Its symbol versions agree, as those of a weak module do.
FOR_ANOTHER_KERNEL='release=$(uname -r); rm $SITE_MODULES/o2iblnd.ko
	LC_ALL=C sed "s/$release/9${release#?}/g" $MODULES/o2iblnd.ko >$SITE_MODULES/o2iblnd.ko'

lustre_on b lnet_up stock
check "options that were edited apply after lustre_rmmod" edited_options
check "modprobe brings the driver, and takes all of it away once it is idle" comes_and_goes
check "the options apply if o2iblnd was loaded first" loaded_first
check "and if it is in use, whose nets stay as they are" in_use
check "sysfs has each of ko2iblnd's parameters, under its name" every_parameter
if on a '! grep -q "LUSTRE_MINOR 15" "$LUSTRE/config.h"'; then
	check "lnetctl sets the timeout and reads the service" lnetctl_finds_them
fi
check "conns_per_peer=100 opens that many" many_connections
check "Omni-Path gets its defaults, under the site's options" omni_path
check "LNet gets ko2iblnd if ours is missing" \
	falls_back 'o2iblnd_lnet not found' 'rm $SITE_MODULES/o2iblnd_lnet.ko; site_add_modules'
check "or is for another kernel" falls_back 'must be built again' "$FOR_ANOTHER_KERNEL"
check "or refuses an option" falls_back 'max_conns=0 is outside' true max_conns=0
check "or is in use, with another port" falls_back 'service=987 cannot replace 988' \
	"site_modprobe o2iblnd service=988 'networks=o2ib1(eth1)'" service=987
