// SPDX-License-Identifier: GPL-2.0
/*
 * Send buffers are made on demand. One goes from free to busy and back or, while the
 * peer has not acknowledged an IMMEDIATE in it, by way of "kept". Kept buffers outlive
 * the queue pair. One buffer is never tied up like that, so that credits, answers and
 * acknowledgements depend on no allocation.
 */
#include "conn/send_buffer.h"

static void free_buffer(struct o2ib_conn *conn, struct o2ib_send_buffer *buffer)
{
	o2ib_dma_unmap(&buffer->dma, conn->pd);
	kfree(buffer->head);
	kfree(buffer->tail);
	kfree(buffer);
}

bool o2ib_send_buffer_add(struct o2ib_conn *conn, gfp_t gfp)
{
	struct o2ib_send_buffer *buffer = kzalloc(sizeof(*buffer), gfp);
	u32 size = o2ib_max_send(conn->limits.extensions);

	if (!buffer)
		return false;
	buffer->dma.direction = DMA_TO_DEVICE;
	buffer->head = kmalloc_node(O2IB_HEAD_SIZE, gfp, conn->node);
	if (!buffer->head || o2ib_dma_add(&buffer->dma, conn->pd, buffer->head, O2IB_HEAD_SIZE))
		goto fail;
	if (size > O2IB_HEAD_SIZE) {
		buffer->tail = kmalloc_node(O2IB_TAIL_SIZE, gfp, conn->node);
		if (!buffer->tail ||
		    o2ib_dma_add(&buffer->dma, conn->pd, buffer->tail, O2IB_TAIL_SIZE))
			goto fail;
	}

	o2ib_dma_to_cpu(&buffer->dma, conn->pd, size);
	list_add(&buffer->entry, &conn->sq.free_buffers);
	conn->sq.buffers_without_copies++;
	return true;
fail:
	free_buffer(conn, buffer);
	return false;
}

static void free_all(struct o2ib_conn *conn, struct list_head *buffers)
{
	struct o2ib_send_buffer *buffer, *next;

	list_for_each_entry_safe(buffer, next, buffers, entry)
		free_buffer(conn, buffer);
	INIT_LIST_HEAD(buffers);
}

void o2ib_conn_trim(struct o2ib_conn *conn)
{
	struct o2ib_send_buffer *buffer, *next;

	list_for_each_entry_safe(buffer, next, &conn->sq.free_buffers, entry) {
		if (conn->sq.buffers_without_copies <= o2ib_spare_send_buffers(conn))
			break;
		conn->sq.buffers_without_copies--;
		list_del(&buffer->entry);
		free_buffer(conn, buffer);
	}
}

/* The queue pair has gone. */
void o2ib_send_buffers_free(struct o2ib_conn *conn)
{
	struct o2ib_send_buffer *buffer;

	free_all(conn, &conn->sq.busy_buffers);
	free_all(conn, &conn->sq.free_buffers);
	if (!conn->replay.holding)
		o2ib_copies_free(conn);
	list_for_each_entry(buffer, &conn->sq.kept_buffers, entry)
		o2ib_dma_unmap(&buffer->dma, conn->pd);
}

/* If not, an acknowledgement is on its way, and will bring the caller back. */
bool o2ib_copies_have_room(struct o2ib_conn *conn)
{
	if (!o2ib_conn_replays(conn) || conn->sq.buffers_without_copies > 1 ||
	    o2ib_send_buffer_add(conn, O2IB_GFP_NOW))
		return true;
	/* NOOPs fill the window of bare messages, and the peer must then acknowledge at once. */
	conn->keepalive_due = true;
	conn->short_of_memory = true;
	return false;
}

/* The latest message is an IMMEDIATE in @buffer. */
void o2ib_send_buffer_keep_copy(struct o2ib_conn *conn, struct o2ib_send_buffer *buffer)
{
	if (!buffer->last_copy) {
		conn->sq.buffers_without_copies--;
		bitmap_zero(buffer->copies, O2IB_MAX_PACKED);
	}
	buffer->last_copy = conn->replay.tally.sent;
	__set_bit(buffer->last_copy - buffer->first_position, buffer->copies);
}

/* Its send has completed. */
void o2ib_send_buffer_retire(struct o2ib_conn *conn, struct o2ib_send_buffer *buffer)
{
	if (buffer->last_copy > conn->replay.tally.acked) {
		list_move_tail(&buffer->entry, &conn->sq.kept_buffers);
		return;
	}
	conn->sq.buffers_without_copies += !!buffer->last_copy;
	buffer->last_copy = 0;
	list_move(&buffer->entry, &conn->sq.free_buffers);
}

void o2ib_copies_acknowledge(struct o2ib_conn *conn)
{
	struct o2ib_send_buffer *buffer, *next;

	list_for_each_entry_safe(buffer, next, &conn->sq.kept_buffers, entry) {
		if (buffer->last_copy > conn->replay.tally.acked)
			break;
		o2ib_send_buffer_retire(conn, buffer);
	}
}

void o2ib_copies_free(struct o2ib_conn *conn)
{
	free_all(conn, &conn->sq.kept_buffers);
}

static void forget_in(struct list_head *buffers, u64 position)
{
	struct o2ib_send_buffer *buffer;

	list_for_each_entry(buffer, buffers, entry)
		if (position >= buffer->first_position && position <= buffer->last_copy)
			__clear_bit(position - buffer->first_position, buffer->copies);
}

/* It will not be sent again from here. */
void o2ib_conn_forget_copy(struct o2ib_conn *conn, u64 position)
{
	forget_in(&conn->sq.busy_buffers, position);
	forget_in(&conn->sq.kept_buffers, position);
}

static void describe_copy(const struct o2ib_send_buffer *buffer, unsigned int index,
			  struct o2ib_copy *copy)
{
	u32 start = 0, payload, length;

	copy->position = buffer->first_position + index;
	while (index--)
		start += ALIGN(o2ib_encoded_length(buffer->head + start), O2IB_PACK_ALIGN);
	copy->hdr = buffer->head + start + O2IB_ENVELOPE_SIZE;

	payload = start + O2IB_PAYLOAD_OFFSET;
	length = le32_to_cpu(copy->hdr->payload_length);
	copy->payload[0].iov_base = buffer->head + payload;
	copy->payload[0].iov_len = min_t(u32, length, O2IB_HEAD_SIZE - payload);
	copy->payload[1].iov_base = buffer->tail;
	copy->payload[1].iov_len = length - copy->payload[0].iov_len;
}

/* The first IMMEDIATE beyond @count that has been reported as sent. False if there is none. */
bool o2ib_conn_find_copy(struct o2ib_conn *conn, u64 count, struct o2ib_copy *copy)
{
	struct o2ib_send_buffer *buffer;
	unsigned int index;

	lockdep_assert_held(&conn->lock);
	list_for_each_entry(buffer, &conn->sq.kept_buffers, entry) {
		for_each_set_bit(index, buffer->copies, O2IB_MAX_PACKED) {
			if (buffer->first_position + index > count) {
				describe_copy(buffer, index, copy);
				return true;
			}
		}
	}
	return false;
}
