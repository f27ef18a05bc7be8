// SPDX-License-Identifier: GPL-2.0
#include "proto/cursor.h"
#include "proto/ping.h"

#define PING_MAGIC		0x70696e67
#define FEATURE_STATUS		0x02
#define FEATURE_NO_ROUTING	0x04
#define STATUS_UP		0x15aac0de
#define STATUS_DOWN		0xdeadface
#define COUNT_OFFSET		12
#define FIRST_SEQUENCE		1

static void emit_entry(u8 **out, u64 nid, u32 status)
{
	emit64(out, nid);
	emit32(out, status);
	emit32(out, 0);
}

/* We claim neither multi-rail nor discovery, so peers expect no push. */
void o2ib_encode_ping(void *bytes)
{
	u8 *out = bytes;

	emit32(&out, PING_MAGIC);
	emit32(&out, FEATURE_STATUS | FEATURE_NO_ROUTING);
	emit32(&out, O2IB_PID_LUSTRE);
	emit32(&out, 1);
	emit_entry(&out, O2IB_NID_LO, FIRST_SEQUENCE);
}

void o2ib_add_to_ping(void *bytes, unsigned int count, u64 nid, bool up)
{
	u8 *out = (u8 *)bytes + COUNT_OFFSET;

	emit32(&out, count + 2);
	out = (u8 *)bytes + O2IB_PING_SIZE(count);
	emit_entry(&out, nid, up ? STATUS_UP : STATUS_DOWN);
}

/* Returns how many NIDs arrived and fit, or -1 if this is no ping data. */
int o2ib_decode_ping(const void *bytes, size_t size, u64 *nids,
		     unsigned int room)
{
	struct o2ib_reader in = { .at = bytes, .left = size };
	unsigned int count, i;

	if (!take_magic(&in, PING_MAGIC) || !(take32(&in) & FEATURE_STATUS))
		return -1;
	take32(&in);	/* PID */
	count = take32(&in);
	if (in.overrun)
		return -1;

	for (i = 0; i < count && i < room; i++) {
		u64 nid = take64(&in);

		if (!take(&in, 8))
			break;
		nids[i] = nid;
	}
	return i;
}
