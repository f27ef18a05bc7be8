// SPDX-License-Identifier: GPL-2.0
/* Ping data yields only NIDs that arrived and fit, and ours reads back. */
#include "fuzz.h"
#include "proto/ping.h"

static void round_trip(u64 nid)
{
	u8 bytes[O2IB_PING_SIZE(2)];
	u64 nids[3];

	o2ib_encode_ping(bytes);
	o2ib_add_to_ping(bytes, 0, nid, true);
	o2ib_add_to_ping(bytes, 1, ~nid, false);
	assert(o2ib_decode_ping(bytes, sizeof(bytes), nids, 3) == 3);
	assert(nids[0] == O2IB_NID_LO && nids[1] == nid && nids[2] == ~nid);
}

void fuzz(struct input *input)
{
	unsigned int room = draw(input, 1);
	u64 *nids = malloc(room * sizeof(*nids));
	u8 *bytes = rest_as_bytes(input);
	int count = o2ib_decode_ping(bytes, input->left, nids, room);

	assert(count >= -1 && count <= (int)room);
	assert(count < 0 || 16 + 16 * (size_t)count <= input->left);
	for (int i = 0; i < count; i++) {
		const u8 *entry = bytes + 16 + 16 * i;

		assert(nids[i] == (*bytes == 'p' ? get_unaligned_be64(entry) :
						   get_unaligned_le64(entry)));
		round_trip(nids[i]);
	}
	free(bytes);
	free(nids);
}
