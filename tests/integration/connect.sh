#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The first connection, made from inside the CM's event handler.
# faults: S3
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

both load
on a 'echo "variant: $(<$SYS/connect_variant)"'
LIMIT=20 check "a connection opens" on a o2ibctl ping "$B" --timeout 5
