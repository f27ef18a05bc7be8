#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The RPMs and their scripts. Debian's rpm stands in for a system that uses it.
# kernels: none
# timeout: 3600
# shellcheck source=tests/packages/lib/system.sh
. "$(dirname "$0")/lib/system.sh"

fresh_root
check "make rpm" package rpm
inside apt-get install dkms rpm libjson-c5 libyaml-0-2
check "the packages install" inside \
	'rpm --install --nodeps --define "_install_script_path $PATH" /tmp/*.rpm'
check "DKMS built for both kernels" installed "$VERSION"
check "the site file is marked as one to keep" prints "$SITE cn" \
	inside "rpm -q --qf '[%{FILENAMES} %{FILEFLAGS:fflags}\n]' o2iblnd-dkms | grep ^/etc"
check "they erase" inside rpm --erase o2iblnd-dkms o2iblnd-utils
check "and leave nothing" nothing_left
