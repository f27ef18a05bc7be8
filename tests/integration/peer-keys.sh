#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A write with a dead or borrowed key is refused, and changes no byte.
# faults: F16
# kernels: debug
# needs: guests
# suite: faults
# shellcheck source=tests/peer/host.sh
. "$(dirname "$0")/../peer/host.sh"

# On Soft-RoCE, peers that share a receive queue also share keys. See peer-shared.sh.
cases 'peer_credits=8 shared_receive=0' live_key finished_key earlier_key \
	beyond_the_sink another_connections_key timed_out_key finished_get_key sources_have_no_key
