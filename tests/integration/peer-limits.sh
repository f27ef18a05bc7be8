#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The limits, the checks of address and port, and the deadline of each wait.
# faults: F6 F22 F24
# kernels: 6.12
# needs: guests
# timeout: 600
# suite: faults
# shellcheck source=tests/peer/host.sh
. "$(dirname "$0")/../peer/host.sh"

cases peer_credits=8 connections_in_all connections_to_a_peer half_open_connections \
	queued_messages nid_and_address privileged_ports silence_at_each_step just_in_time
