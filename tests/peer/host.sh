# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the tests that run scenarios. Sourced in place of test.sh.

# shellcheck source=tests/lib/test.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/test.sh"

# cases PARAMETERS CASE...: functions from scenarios/, on one load of the module.
cases() {
	LIMIT=$TIMEOUT tap on a ". \$TOP/tests/peer/script.sh; begin $1; run_cases ${*:2}"
}
