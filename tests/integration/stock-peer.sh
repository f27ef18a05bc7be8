#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Running alone, on a, we answer and ping a stock Lustre node, on b.
# faults: F7
# kernels: lustre
# needs: guests
# timeout: 600
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/../interop/lib/test.sh"

lists_our_nid() {
	lustre_on b "lnetctl $1 $A" | tee "$T/answer"
	grep -qE "^ *(- +)?nid: $A" "$T/answer"
	fails grep errno "$T/answer"
}

we_list_its_nids() { json ".nids == [\"0@lo\", \"$B\"]" on a o2ibctl ping "$B" --json; }

# meet OUR_DEPTH ITS_DEPTH active|passive
meet() {
	on a "load peer_credits=$1"
	lustre_on b "lnet_up stock 'options ko2iblnd peer_credits=$2'"
	[ "$3" = passive ] || we_list_its_nids
	lists_our_nid ping
	lists_our_nid discover
	we_list_its_nids
	json ".conns | length == 1 and all(.role == \"$3\" and .queue_depth == $(($1 < $2 ? $1 : $2)))" \
		on a o2ibctl conn show --json
	on a unload
	lustre_on b lnet_down
}

for depths in "8 8" "32 8" "8 32" "32 32"; do
	for role in active passive; do
		check "ping and discovery at depths ${depths/ / and }, our side $role" \
			meet "${depths% *}" "${depths#* }" $role
	done
done
