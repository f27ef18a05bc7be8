# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What an interoperability test adds to tests/lib/test.sh.
# shellcheck source=tests/lib/test.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/test.sh"

WITH_LUSTRE=". $TOP/tests/interop/lib/node.sh;"

# Like "on" and "both", with the functions of node.sh here.
lustre_on() { on "$1" "$WITH_LUSTRE" "${@:2}"; }
lustre_both() { both "$WITH_LUSTRE" "$@"; }

# lustre_each COMMAND_FOR_A COMMAND_FOR_B: at once.
lustre_each() { lustre_both "if [ \$NODE = a ]; then $1; else $2; fi"; }

at_exit "on_each 90 '$WITH_LUSTRE lnet_down'"
