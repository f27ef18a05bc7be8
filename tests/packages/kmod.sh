#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The binary rpms, one for each kernel, on a node that cannot compile.
# kernels: none
# reads: 6.1 6.12
# timeout: 3600
# shellcheck source=tests/packages/lib/system.sh
. "$(dirname "$0")/lib/system.sh"

# make_kmod KERNEL VARIABLE=VALUE...
make_kmod() {
	top_make kmod KDIR="${kernel_dir[$1]}/build" VARIANT=kmod MODULE_CFLAGS=-g0 "${@:2}"
	mv "$TOP"/build/packages/{kmod-,}o2iblnd-[0-9s]*.rpm "$ROOT/tmp"
}

# requires KERNEL REQUIREMENT
requires() { inside "rpm -q --requires kmod-o2iblnd-$1" | grep -Fx "$2"; }

shopt -s nullglob
fresh_root
openssl req -new -x509 -newkey rsa:2048 -nodes -subj /CN=site -keyout "$T/key" -out "$T/cert"
lustre=''
[[ -z ${LUSTRE-} || $(modinfo -F vermagic "$LUSTRE/lnet/lnet/lnet.ko") != "$NEW "* ]] || lustre=$LUSTRE
check "make kmod" make_kmod 6.1 LUSTRE=
check "and for another kernel, with a key" \
	make_kmod 6.12 LUSTRE="$lustre" SIGN_KEY="$T/key" SIGN_CERT="$T/cert"
package rpm
inside 'apt-get install rpm libjson-c5 libyaml-0-2; apt-get purge gcc-12; rm /tmp/o2iblnd-dkms-*'
check "they install side by side" inside rpm --install --nodeps '/tmp/*.rpm'
check "each requires its kernel" requires "$OLD" "kernel-uname-r = $OLD"
check "the signature is kept" prints site inside modinfo -k "$NEW" -F signer o2iblnd
if [ -n "$lustre" ]; then
	check "the one with an LNet driver requires the switch" requires "$NEW" "o2iblnd-switch >= $VERSION"
	check "and its release of Lustre" inside \
		"rpm -q --requires kmod-o2iblnd-$NEW | grep 'kmod-lustre-client = 2\.'"
	check "and both are installed" inside "test -e $SWITCH; modinfo -k $NEW o2iblnd_lnet"
else
	echo "skip the LNet driver: LUSTRE is not a tree that is built for $NEW" >>"$RESULTS"
fi
runs_in_guests
check "they erase" inside 'rpm --erase $(rpm -qa "*o2iblnd*")'
check "and leave nothing" nothing_left
