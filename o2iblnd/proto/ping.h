/* SPDX-License-Identifier: GPL-2.0 */
/* The data that answers an LNet ping. */
#ifndef O2IB_PROTO_PING_H
#define O2IB_PROTO_PING_H

#include <o2iblnd/types.h>

/* The longest answer that needs no RDMA has these, and the loopback. */
#define O2IB_PING_MAX_NIDS	245
#define O2IB_PING_SIZE(nids)	(32 + 16 * (nids))

/* Writes an answer that lists only the loopback. */
void o2ib_encode_ping(void *bytes);
/* @bytes has room for one more than the @count that it lists. */
void o2ib_add_to_ping(void *bytes, unsigned int count, u64 nid, bool up);
int o2ib_decode_ping(const void *bytes, size_t size, u64 *nids,
		     unsigned int room);

#endif
