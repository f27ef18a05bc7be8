# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Sourced in place of test.sh by the linters.

# shellcheck source=tests/lib/test.sh
. "$(dirname "${BASH_SOURCE[0]}")/test.sh"
cd "$TOP" || exit

# sources FIND_TEST...: separated by NULs.
sources() {
	local ci=()
	# A tarball has none.
	[ ! -d .ci ] || ci=(.ci)
	find "${ci[@]}" autoconf debian dkms.conf examples include o2iblnd scripts tests utils -type f \
		\( "$@" \) -print0
}
