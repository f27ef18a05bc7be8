#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual's upgrade of a running node from the last release, and both ways back.
# kernels: lustre
# timeout: 1200
# needs: guests
# shellcheck disable=SC2016 source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=scripts/lib/release.sh
. "$TOP/scripts/lib/release.sh"

LIMIT=120
has_release || skip "this checkout lacks the commit $RELEASE"
lustre=$(on a 'echo $LUSTRE')
released=$(build_release "$(kernel_of "$lustre/lnet/lnet/lnet.ko")/build" "$lustre")

# The commands under a heading of the manual, as they run at the test's site.
commands_under() {
	sed -n "/^## $1\$/,/^## /s/^    sudo //p" "$TOP/docs/lustre.md" |
		sed 's/^modprobe/site_modprobe/; s|/etc/modprobe.d|$SITE/modprobe.d|'
}

# runs DIRECTORY: LNet gets the modules of that build, and the selftest is loaded too.
runs() {
	lustre_on a "lnet_up ours; site_modprobe o2iblnd_selftest; lnetctl ping $B
		for name in o2iblnd o2iblnd_lnet; do
			prints \$(modinfo -F srcversion $1/\$name.ko) cat /sys/module/\$name/srcversion
		done"
}

install_build() { lustre_on a "site_install; site_add_modules $1/o2iblnd{,_lnet,_selftest}.ko"; }

change_to() {
	install_build "$1"
	lustre_on a "lnetctl ping $B; $(commands_under Upgrade)
		fails grep o2iblnd /proc/modules"
	runs "$1"
}

go_back() {
	lustre_on a "$(commands_under 'Go back')
		fails grep o2iblnd /proc/modules
		site_modprobe lnet; lnetctl lnet configure
		lnetctl net add --skip-mr-route-setup --net o2ib --if eth0
		prints stock loaded_driver; lnetctl ping $B"
}

lustre_on b lnet_up ours
install_build "$released"
check "the last release runs beside this one" runs "$released"
check "today's doctor works with it" on a o2ibctl doctor --local
check "it is upgraded, with the selftest loaded" change_to '$MODULES'
check "and downgraded" change_to "$released"
check "and goes back to ko2iblnd" go_back
