#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Extensions are used only as agreed, and their misuse ends one connection, by name.
# kernels: 6.12
# needs: guests
# timeout: 900
# shellcheck source=tests/peer/host.sh
. "$(dirname "$0")/../peer/host.sh"

cases peer_credits=32 each_offer each_answer each_switch extended_dialects \
	unused_extensions large_limits packed_saturation odd_packs without_agreement \
	bad_packs half_bad_pack bad_large_messages bad_invalidations keys_still_die
