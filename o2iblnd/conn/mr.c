// SPDX-License-Identifier: GPL-2.0
/*
 * An attempt's pages and its key. A sink is registered, for exactly its own bytes.
 * A source is never open to a peer: it is only mapped or, if it has too many pieces,
 * registered for the local device. Either key is invalidated before the pages go
 * back. If the connection closes first, the key is in an unknown state, and the
 * teardown frees the region instead.
 */
#include "conn/internal.h"

static enum o2ib_reason map_sink(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	struct o2ib_device *device = conn->device;
	enum o2ib_reason reason;

	if (iov_iter_count(&attempt->data) > device->limits.max_sink) {
		attempt->cause = device->sink_too_large;
		return O2IB_REGION_TOO_SMALL;
	}
	attempt->region = o2ib_region_take(conn->domain);
	if (!attempt->region)
		return O2IB_NO_REGION;

	reason = o2ib_map_sink(device, &attempt->map, &attempt->data, attempt->region->mr);
	if (!reason && attempt->map.bounce)
		o2ib_count(conn, O2IB_STAT_BOUNCES, 1);
	return reason;
}

static void give_back(struct o2ib_conn *conn, struct o2ib_attempt *attempt, u32 written)
{
	if (attempt->region && o2ib_conn_is_up(conn))
		o2ib_region_return(conn->domain, attempt->region);
	attempt->region = NULL;
	attempt->exposed = false;
	o2ib_unmap_pages(conn->device, &attempt->map, &attempt->data, written);
}

/*
 * attempt->data is not empty. If this sets attempt->lacks, nothing has been done, and there is
 * another push when it is worth trying again. Otherwise o2ib_unmap() must follow.
 */
enum o2ib_reason o2ib_map(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	enum o2ib_reason reason;

	lockdep_assert_held(&conn->lock);
	reason = o2ib_attempt_is_sink(attempt) ? map_sink(conn, attempt) :
				       o2ib_map_source(conn->device, &attempt->map, &attempt->data);
	attempt->lacks = reason == O2IB_NO_REGION || reason == O2IB_NO_MEMORY ? reason : O2IB_OK;
	if (reason == O2IB_NO_MEMORY) {
		give_back(conn, attempt, 0);
		conn->short_of_memory = true;
	}
	return reason;
}

/* Its key is invalid, or its region freed. */
void o2ib_unmap(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	lockdep_assert_held(&conn->lock);
	give_back(conn, attempt, attempt->settled && !attempt->reason ? attempt->length : 0);
	if (attempt->writer.frags != &attempt->writer.only_frag)
		kvfree(attempt->writer.frags);
	attempt->writer.frags = NULL;
}

/* The most work requests that o2ib_mr_register() appends. */
unsigned int o2ib_mr_requests(const struct o2ib_conn *conn)
{
	return 1 + conn->device->limits.quirks.repeats_registrations;
}

static void add_registration(struct o2ib_conn *conn, struct o2ib_attempt *attempt, int access)
{
	struct ib_mr *mr = attempt->region->mr;
	union o2ib_wr *joined = o2ib_sq_join_registration(conn);
	struct ib_reg_wr *wr;

	/*
	 * An invalidation starts only when all earlier requests have completed, so
	 * registrations straight after one have nothing ahead of them to be lost.
	 */
	if (!joined && conn->device->limits.quirks.repeats_registrations &&
	    !o2ib_sq_is_empty(&conn->sq))
		o2ib_mr_invalidate(conn, attempt);
	wr = &(joined ?: o2ib_sq_add(conn, IB_WR_REG_MR))->reg;

	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	wr->mr = mr;
	wr->key = mr->rkey;
	wr->access = access;
}

/* Appends a sink's registration, and returns what to tell the peer. */
struct o2ib_desc o2ib_mr_register(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	struct ib_mr *mr = attempt->region->mr;

	add_registration(conn, attempt, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE);
	attempt->exposed = true;
	return (struct o2ib_desc) {
		.rkey = mr->rkey,
		.first = { .addr = mr->iova, .length = mr->length },
	};
}

/* Makes a source's pages one piece for its writes, if that pays and a region is at hand. */
void o2ib_mr_register_source(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	struct o2ib_writer *writer = &attempt->writer;
	struct o2ib_region *region;

	if (!o2ib_worth_registering(conn->device, &attempt->map))
		return;
	region = o2ib_region_borrow(conn->domain);
	if (!region)
		return;
	if (!o2ib_region_covers(conn->device, &attempt->map, region->mr, writer->left)) {
		o2ib_region_return(conn->domain, region);
		return;
	}

	attempt->region = region;
	add_registration(conn, attempt, 0);
	sg_init_table(&writer->whole, 1);
	sg_dma_address(&writer->whole) = region->mr->iova;
	sg_dma_len(&writer->whole) = writer->left;
	writer->sg = &writer->whole;
	writer->registered = true;
}

bool o2ib_mr_has_key(const struct o2ib_attempt *attempt, u32 rkey)
{
	return attempt->exposed && attempt->region->mr->rkey == rkey;
}

void o2ib_mr_invalidate(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	union o2ib_wr *wr = o2ib_sq_add(conn, IB_WR_LOCAL_INV);

	wr->send.ex.invalidate_rkey = attempt->region->mr->rkey;
}
