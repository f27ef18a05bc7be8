// SPDX-License-Identifier: GPL-2.0
/*
 * Mapping pages for the device. A source is only mapped, and so is never open
 * to a peer. A sink is also registered, for exactly its own bytes, and its key
 * is invalidated before the pages go back. If the connection closes first, the
 * region is in an unknown state and is destroyed instead.
 */
#include "iter.h"
#include "transport/conn.h"

/* An unaligned start costs one more page. */
#define MR_PAGES	(DIV_ROUND_UP(O2IB_MTU, PAGE_SIZE) + 1)

struct o2ib_mr {
	struct list_head entry;
	struct ib_mr *ib;
};

static struct o2ib_mr *mr_get(struct o2ib_conn *conn)
{
	const struct ib_device_attr *attrs = &conn->pd->device->attrs;
	struct o2ib_mr *mr;

	mr = list_first_entry_or_null(&conn->free_mrs, struct o2ib_mr, entry);
	if (mr) {
		list_del(&mr->entry);
		return mr;
	}

	mr = kmalloc(sizeof(*mr), GFP_KERNEL | __GFP_NOWARN);
	if (!mr)
		return NULL;
	mr->ib = ib_alloc_mr(conn->pd, IB_MR_TYPE_MEM_REG,
			     min_t(u32, MR_PAGES,
				   attrs->max_fast_reg_page_list_len));
	if (IS_ERR(mr->ib)) {
		kfree(mr);
		return NULL;
	}
	atomic_inc(&o2ib_objects.mrs);
	return mr;
}

static void mr_destroy(struct o2ib_mr *mr)
{
	ib_dereg_mr(mr->ib);
	kfree(mr);
	atomic_dec(&o2ib_objects.mrs);
}

/* Last in line, so that a key comes round again as late as it can. */
static void mr_put(struct o2ib_conn *conn, struct o2ib_mr *mr)
{
	if (o2ib_conn_is_up(conn))
		list_add_tail(&mr->entry, &conn->free_mrs);
	else
		mr_destroy(mr);
}

void o2ib_mr_trim(struct o2ib_conn *conn)
{
	struct o2ib_mr *mr, *next;

	list_for_each_entry_safe(mr, next, &conn->free_mrs, entry)
		mr_destroy(mr);
	INIT_LIST_HEAD(&conn->free_mrs);
}

static enum dma_data_direction direction_of(const struct o2ib_op *op)
{
	return o2ib_op_is_sink(op) ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
}

static enum o2ib_reason map_pages(struct ib_device *device, struct o2ib_op *op,
				  const struct iov_iter *pages)
{
	size_t longest = max_t(size_t, ib_dma_max_seg_size(device) & PAGE_MASK,
			       PAGE_SIZE);
	struct o2ib_runs runs = o2ib_runs_of(pages);
	struct sg_table *table = &op->map.table;
	struct scatterlist *sg;
	unsigned int count = 0;
	struct bio_vec run;

	while (o2ib_next_run(&runs, &run, longest))
		count++;
	if (sg_alloc_table(table, count, GFP_KERNEL | __GFP_NOWARN)) {
		table->sgl = NULL;
		return O2IB_NO_MEMORY;
	}

	runs = o2ib_runs_of(pages);
	for (sg = table->sgl; o2ib_next_run(&runs, &run, longest); sg = sg_next(sg))
		sg_set_page(sg, run.bv_page, run.bv_len, run.bv_offset);

	op->map.nr_mapped = ib_dma_map_sg(device, table->sgl, count,
					  direction_of(op));
	return op->map.nr_mapped > 0 ? O2IB_OK : O2IB_MAP_FAILED;
}

static void unmap_pages(struct ib_device *device, struct o2ib_op *op)
{
	struct sg_table *table = &op->map.table;

	if (op->map.nr_mapped > 0)
		ib_dma_unmap_sg(device, table->sgl, table->orig_nents,
				direction_of(op));
	op->map.nr_mapped = 0;
	if (table->sgl)
		sg_free_table(table);
	table->sgl = NULL;
}

/* A region can take a mere prefix and still report success. */
static bool mr_covers(struct o2ib_op *op)
{
	struct o2ib_mapping *map = &op->map;

	return ib_map_mr_sg(map->mr->ib, map->table.sgl, map->nr_mapped, NULL,
			    PAGE_SIZE) == map->nr_mapped &&
	       map->mr->ib->length == iov_iter_count(&op->data);
}

static unsigned int bounce_pages(const struct o2ib_op *op)
{
	return DIV_ROUND_UP(iov_iter_count(&op->data), PAGE_SIZE);
}

static struct iov_iter bounce_iter(const struct o2ib_op *op, size_t length)
{
	struct iov_iter iter;

	iov_iter_bvec(&iter, WRITE, op->map.bounce, bounce_pages(op), length);
	return iter;
}

/* Zeroed, because the peer may claim bytes that it never wrote. */
static bool bounce_alloc(struct o2ib_op *op)
{
	gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;
	struct bio_vec *vec;
	unsigned int i;

	vec = kcalloc(bounce_pages(op), sizeof(*vec), gfp);
	op->map.bounce = vec;
	for (i = 0; vec && i < bounce_pages(op); i++) {
		vec[i].bv_len = PAGE_SIZE;
		vec[i].bv_page = alloc_page(gfp | __GFP_ZERO);
		if (!vec[i].bv_page)
			return false;
	}
	return vec;
}

static void bounce_finish(struct o2ib_op *op)
{
	struct bio_vec *vec = op->map.bounce;
	unsigned int i;

	if (op->reason == O2IB_OK) {
		struct iov_iter written = bounce_iter(op, op->length);

		o2ib_iter_copy(op->data, &written);
	}
	for (i = 0; i < bounce_pages(op) && vec[i].bv_page; i++)
		__free_page(vec[i].bv_page);
	kfree(vec);
	op->map.bounce = NULL;
}

static enum o2ib_reason map_bounced(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct iov_iter pages;

	unmap_pages(conn->pd->device, op);
	o2ib_count(conn, O2IB_STAT_BOUNCES, 1);
	if (!bounce_alloc(op))
		return O2IB_NO_MEMORY;

	pages = bounce_iter(op, iov_iter_count(&op->data));
	return map_pages(conn->pd->device, op, &pages) ?:
	       mr_covers(op) ? O2IB_OK : O2IB_MAP_FAILED;
}

/* op->data is not empty. After a failure, too, o2ib_unmap() must follow. */
enum o2ib_reason o2ib_map(struct o2ib_conn *conn, struct o2ib_op *op)
{
	enum o2ib_reason reason = map_pages(conn->pd->device, op, &op->data);

	if (reason || !o2ib_op_is_sink(op))
		return reason;

	op->map.mr = mr_get(conn);
	if (!op->map.mr)
		return O2IB_NO_MEMORY;
	return mr_covers(op) ? O2IB_OK : map_bounced(conn, op);
}

/* The operation is settled, and its key is invalid or the connection closing. */
void o2ib_unmap(struct o2ib_conn *conn, struct o2ib_op *op)
{
	if (op->map.mr)
		mr_put(conn, op->map.mr);
	op->map.mr = NULL;
	op->map.exposed = false;
	unmap_pages(conn->pd->device, op);
	if (op->map.bounce)
		bounce_finish(op);

	if (op->writer.frags != &op->writer.only_frag)
		kfree(op->writer.frags);
	op->writer.frags = NULL;
}

/*
 * When Soft-RoCE retransmits, it runs every request after the lost one again,
 * and a second registration of a valid region breaks the queue pair. But it
 * starts an invalidation only when all earlier requests have completed, so a
 * registration straight after one has nothing ahead of it that could be lost.
 */
static bool repeats_registrations(const struct o2ib_conn *conn)
{
	return conn->pd->device->ops.driver_id == RDMA_DRIVER_RXE;
}

/* The most work requests that o2ib_mr_register() appends. */
unsigned int o2ib_mr_requests(const struct o2ib_conn *conn)
{
	return 1 + repeats_registrations(conn);
}

/* Appends the registration, and returns what to tell the peer. */
struct o2ib_desc o2ib_mr_register(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct ib_mr *mr = op->map.mr->ib;
	struct ib_reg_wr *wr;

	if (repeats_registrations(conn) &&
	    !o2ib_sq_completed(&conn->sq, conn->sq.next))
		o2ib_mr_invalidate(conn, op);
	wr = &o2ib_sq_add(conn, IB_WR_REG_MR)->reg;

	/* The rest of the address would tell the peer where our memory is. */
	mr->iova &= PAGE_SIZE - 1;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	op->map.exposed = true;
	wr->mr = mr;
	wr->key = mr->rkey;
	wr->access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;

	return (struct o2ib_desc) {
		.rkey = mr->rkey,
		.first = { .addr = mr->iova, .length = mr->length },
	};
}

bool o2ib_mr_has_key(const struct o2ib_op *op, u32 rkey)
{
	return op->map.exposed && op->map.mr->ib->rkey == rkey;
}

void o2ib_mr_invalidate(struct o2ib_conn *conn, struct o2ib_op *op)
{
	union o2ib_wr *wr = o2ib_sq_add(conn, IB_WR_LOCAL_INV);

	wr->send.ex.invalidate_rkey = op->map.mr->ib->rkey;
}
