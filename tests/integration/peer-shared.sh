#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A shared receive queue as an adapter has it, with a protection domain for each peer.
# faults: F16
# needs: guests
# shellcheck source=tests/peer/host.sh
. "$(dirname "$0")/../peer/host.sh"

MLX5=1

on a "adapter driver=$MLX5 shared_keys=1"
cases 'peer_credits=8 shared_receive=1' buffers_are_shared live_key finished_key \
	another_connections_key overspending
