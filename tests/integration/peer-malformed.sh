#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Bad messages end one connection, for a named reason, and harm nothing else.
# faults: F9 F11
# kernels: debug
# needs: guests
# timeout: 600
# suite: faults
# shellcheck source=tests/peer/host.sh
. "$(dirname "$0")/../peer/host.sh"

cases peer_credits=32 bad_envelopes overlong_message bad_bodies bad_descriptors \
	unasked_answers bad_answers bad_put_done reported_failures stray_responses \
	overspending flush_when_full
