#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With replay, a load sees nothing of an RDMA device that goes and comes back in time.
# faults: F37
# needs: guests
# suite: faults
# timeout: 600
# shellcheck source=tests/lib/replay.sh
. "$(dirname "$0")/../lib/replay.sh"

LIMIT=120

# resumes_unseen ARGUMENT...: as "unseen", and a connection did break.
resumes_unseen() {
	local before
	before=$(on a "total 'nets/*/stats/resumes'")
	unseen "$@"
	on a "exceeds 'nets/*/stats/resumes' $before"
}

lossy_then_removed() {
	loss a 10
	no_device a 1
}

# b's device is gone for longer than the window. Both send, since a mere target can be
# caught with no message of its own to fail.
expires() {
	both 'o2ibctl set_param replay_window=2'
	traffic_start_both put
	on b "drop_arriving \$CM_PACKET; sleep 0.5; device_delete $PROVIDER; drop_nothing
		eventually 20 exceeds 'nets/*/stats/windows_expired' 0; device_add $PROVIDER"
	on b "exceeds 'nets/*/stats/failed_local' 0"
	on a moving 90
	both_loads_move
	traffic_stop a '.failed > 0'
	traffic_stop b '.failed > 0'
}

prepare a
prepare b
flows
check "PUTs outlive 10 s of loss and the device's removal" resumes_unseen put 256K 22 lossy_then_removed
check "so do GETs" resumes_unseen get 256K 22 lossy_then_removed
check "and the removal of the target's device" resumes_unseen put 256K 10 no_device b 1
check "nothing has failed at either end" nothing_failed
check "a device that stays away fails them, and traffic returns with it" expires
check "nothing is left" settled
