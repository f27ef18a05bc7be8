/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of one send. With replay they are also the copies of its IMMEDIATEs. */
#ifndef O2IB_CONN_SEND_BUFFER_H
#define O2IB_CONN_SEND_BUFFER_H

#include <linux/bitmap.h>

#include "conn/internal.h"

/* A large send would need two pages in a row, so its end lies apart, in a tail. */
#define O2IB_HEAD_SIZE	O2IB_MSG_SIZE
#define O2IB_TAIL_SIZE	(O2IB_LARGE_MSG_SIZE - O2IB_HEAD_SIZE)
#define O2IB_MAX_PACKED	(O2IB_HEAD_SIZE / O2IB_ENVELOPE_SIZE)

/* The CPU owns a buffer that is not busy; the device owns a busy one unless it is inline. */
struct o2ib_send_buffer {
	struct list_head entry;
	void *head;
	void *tail;
	struct o2ib_dma_buffer dma;
	u32 sq_end;
	u32 length;
	bool inlined;
	bool noop;

	u64 first_position;
	u64 last_copy;		/* its position, or 0 if it holds none */
	DECLARE_BITMAP(copies, O2IB_MAX_PACKED);	/* by position, from the first */
};

/* All of these need conn->lock. */
bool o2ib_send_buffer_add(struct o2ib_conn *conn, gfp_t gfp);
void o2ib_send_buffer_keep_copy(struct o2ib_conn *conn, struct o2ib_send_buffer *buffer);
void o2ib_send_buffer_retire(struct o2ib_conn *conn, struct o2ib_send_buffer *buffer);
void o2ib_send_buffers_free(struct o2ib_conn *conn);

/* With replay, one more buffer may be tied up by a copy. */
static inline unsigned int o2ib_spare_send_buffers(const struct o2ib_conn *conn)
{
	return 1 + o2ib_conn_replays(conn);
}

#endif
