/* SPDX-License-Identifier: GPL-2.0 */
/* The data that answers an LNet ping. */
#ifndef O2IB_PROTO_PING_H
#define O2IB_PROTO_PING_H

#include <o2iblnd/types.h>

#define O2IB_PING_ANSWER_SIZE	48

void o2ib_encode_ping(u64 nid, void *bytes);
int o2ib_decode_ping(const void *bytes, size_t size, u64 *nids,
		     unsigned int room);

#endif
