// SPDX-License-Identifier: GPL-2.0
/* The owner's answers to deliveries. A delivery holds a reference to its lane till then. */
#include <linux/module.h>

#include "iter.h"
#include "session/internal.h"

void o2ib_discard_with(struct o2ib_delivery *delivery, s32 status)
{
	struct o2ib_lane *lane = o2ib_lane_of(delivery->conn);
	unsigned int scope = o2ib_conn_lock(&lane->conn);

	/* An ACK or a GET has nothing to lose. */
	if (delivery->msg.type != O2IB_IMMEDIATE || delivery->msg.hdr->payload_length)
		o2ib_stats_add(lane->ni->stats, O2IB_STAT_DISCARDED, 1);
	o2ib_conn_decline(delivery, status);
	o2ib_lane_progress(lane);
	o2ib_conn_unlock(&lane->conn, scope);
	o2ib_lane_put(lane);
}

void o2ib_discard(struct o2ib_delivery *delivery)
{
	o2ib_discard_with(delivery, o2ib_is_get_request(delivery->msg.type) ?
				    O2IB_STATUS_NO_MATCH : 0);
}
EXPORT_SYMBOL_GPL(o2ib_discard);

int o2ib_receive_with(struct o2ib_delivery *delivery, const struct iov_iter *data,
		      void *token, const struct o2ib_mapper *mapper)
{
	struct o2ib_lane *lane = o2ib_lane_of(delivery->conn);
	struct o2ib_op *op = ERR_PTR(-EINVAL);
	unsigned int scope;

	if (o2ib_iter_valid(data))
		op = o2ib_op_create(lane->ni, lane->conn.remote.nid, token);
	if (IS_ERR(op)) {
		o2ib_discard_with(delivery, O2IB_STATUS_FAILED);
		return PTR_ERR(op);
	}

	op->attempt.map.mapper = mapper;
	scope = o2ib_conn_lock(&lane->conn);
	o2ib_conn_answer(delivery, &op->attempt, data);
	o2ib_lane_watch(lane, op->deadline);
	o2ib_lane_progress(lane);
	o2ib_conn_unlock(&lane->conn, scope);
	o2ib_lane_put(lane);
	return 0;
}
EXPORT_SYMBOL_GPL(o2ib_receive_with);

int o2ib_receive(struct o2ib_delivery *delivery, const struct iov_iter *data, void *token)
{
	return o2ib_receive_with(delivery, data, token, NULL);
}
EXPORT_SYMBOL_GPL(o2ib_receive);
