#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Those of the scripted peer's cases that take another course on iWARP.
# faults: S4 F6 F7 F13 F14 F16
# kernels: debug
# providers: siw
# needs: guests
# timeout: 600
# suite: faults
# shellcheck source=tests/peer/host.sh
. "$(dirname "$0")/../peer/host.sh"

cases peer_credits=32 bad_requests negotiation lowered_depth restart_then_dial \
	many_fragments finished_key earlier_key another_connections_key timed_out_key
