#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Includes point down only, and no header includes itself by way of others.
# shellcheck source=tests/lib/lint.sh
. "$(dirname "$0")/../lib/lint.sh"
cd o2iblnd

# includes_only FOLDER PATTERN: its own headers, the public ones, and those that match.
includes_only() {
	grep -rq '^#include "' "$1"
	fails grep -rnP "^#include \"(?!($1/)?[\\w]+\\.h\"(?<!params\\.h\"|stats\\.h\"|observer\\.h\")|($2))" "$1"
}

no_circle() {
	grep -r --include='*.h' '^#include "' . | sed -E 's|^\./(.*):#include "(.*)"|\1 \2|' |
		tsort >/dev/null
}

check "proto/ includes no other layer" includes_only proto 'proto/'
below='proto/|params\.h|stats\.h'
check "device/ includes only proto/" includes_only device "$below"
check "conn/ includes only device/ and below" includes_only conn "$below|device/(?!internal)"
below+='|observer\.h|(device|conn)/(?!internal)'
check "session/ includes only conn/ and below" includes_only session "$below"
check "net/ includes only session/ and below" includes_only net "$below|session/(?!internal)"
check "session/ calls no verb" fails grep -rnE '\b(ib|rdma)_[a-z_]+\(' session
check "portals/ reaches the transport only through lnd.h" includes_only portals 'proto/'
check "so does lnet/" includes_only lnet 'lnet/'
check "selftest/ uses only the public headers" includes_only selftest 'selftest/'
check "no headers include each other in a circle" no_circle
