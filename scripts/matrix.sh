#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run tests/matrix/. Each kernel tree in $TREES or $KDIR that can boot also runs
# the data path and the connect tests, against itself and against 6.12.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

status=0
TREES=$(for tree in ${KDIR-} ${TREES-}; do realpath -e "$tree" || exit; done)
unset KDIR
# As in builds.sh, so that guests run what it built.
export TREES VARIANT=matrix MODULE_CFLAGS='-Werror -g0'
"$TOP/tests/run" "$TOP"/tests/matrix/*.sh || status=$?
for tree in $TREES; do
	[ -f "$tree/arch/x86/boot/bzImage" ] || continue
	"$TOP/tests/run" -k "$tree" -p rxe data-path connect handshake negotiation || status=$?
	"$TOP/tests/run" -k "$tree+6.12" -p rxe data-path || status=$?
	! grep -q '^CONFIG_RDMA_SIW=' "$tree/.config" ||
		"$TOP/tests/run" -k "$tree" -p siw data-path connect negotiation || status=$?
done
exit "$status"
