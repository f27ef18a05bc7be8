/* SPDX-License-Identifier: GPL-2.0 */
/* What two of our nodes may agree beyond stock. See docs/protocol.md. */
#ifndef O2IB_PROTO_EXTENSIONS_H
#define O2IB_PROTO_EXTENSIONS_H

#include "proto/wire.h"

#define O2IB_EXT_PACK		0x01	/* several messages in one send */
#define O2IB_EXT_LARGE		0x02	/* a 4 KiB page needs no rendezvous */
#define O2IB_EXT_INVALIDATE	0x04	/* a DONE kills its sink's key */
/* 0x08 is retired: it was a replay whose messages had no position. */
#define O2IB_EXT_REPLAY		0x10	/* messages outlive their connection */

#define O2IB_PACK_ALIGN		8

static inline u32 o2ib_max_send(u8 extensions)
{
	return extensions & O2IB_EXT_LARGE ? O2IB_LARGE_MSG_SIZE : O2IB_MSG_SIZE;
}

/* The most payload that is copied, and so needs no rendezvous. */
static inline u32 o2ib_max_copied(u8 extensions)
{
	return o2ib_max_send(extensions) - O2IB_PAYLOAD_OFFSET;
}

/* What is still to be read of one received send. */
struct o2ib_pack {
	const u8 *at;
	u32 left;
	u8 extensions;
};

enum o2ib_reason o2ib_unpack(struct o2ib_pack *pack, struct o2ib_msg *msg);
const char *o2ib_extension_names(u8 extensions);

#endif
