#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Handshakes that the scripted peer refuses, spoils or abandons.
# faults: S1 S4 F3 F4 F6 F7 F9 F21
# kernels: 6.12
# needs: guests
# timeout: 600
# suite: faults
# shellcheck source=tests/peer/host.sh
. "$(dirname "$0")/../peer/host.sh"

cases peer_credits=32 bad_requests final_rejects negotiation long_race endless_race \
	crossed_dials bad_accepts vanishing data_first restart_then_dial \
	restart_then_accept stale_request
