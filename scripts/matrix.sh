#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run tests/matrix/. If $KDIR names a built kernel tree, also test the data path
# on it, against itself and against 6.12.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

tree=${KDIR-} status=0
unset KDIR
# As in builds.sh, so that guests run what it built.
export VARIANT=matrix MODULE_CFLAGS='-Werror -g0'
"$TOP/tests/run" "$TOP"/tests/matrix/*.sh || status=$?
if [ -n "$tree" ]; then
	tree=$(realpath "$tree")
	"$TOP/tests/run" -k "$tree" -k "$tree+6.12" -p rxe data-path || status=$?
fi
exit "$status"
