#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The scripted peer does all that a peer lawfully may.
# faults: F7 F10 F13 F14
# kernels: 6.12
# needs: guests
# timeout: 600
# shellcheck source=tests/peer/host.sh
. "$(dirname "$0")/../peer/host.sh"

cases peer_credits=128 pings dialects small_transfers many_fragments fragment_limits \
	depth_limits one_way_credits saturation wrong_bytes_are_seen \
	wrong_bytes_outlive_their_session checksums keepalives
