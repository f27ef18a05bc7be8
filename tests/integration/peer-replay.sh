#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Replay follows docs/protocol.md, and a peer that lies harms only its own session.
# faults: F37
# needs: guests
# shellcheck source=tests/peer/host.sh
. "$(dirname "$0")/../peer/host.sh"

cases peer_credits=8 repeats_what_is_missing repeats_nothing_that_came continues_its_request \
	takes_our_continuation the_old_key_is_dead a_continuation_may_not_differ false_counts \
	no_record_fails_the_messages a_stranger_cannot_touch_a_session \
	a_stranger_cannot_continue_a_transfer an_unanswered_ask_times_out bad_session_messages \
	a_remembered_peer_is_not_listed a_repeated_position_is_not_counted the_switch_turns_it_off
