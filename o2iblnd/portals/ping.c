// SPDX-License-Identifier: GPL-2.0
/* Pinging another node. target.c answers pings. */
#include <linux/module.h>

#include "portals/portals.h"

#define ANSWER_ROOM	O2IB_PING_SIZE(O2IB_PING_MAX_NIDS)

struct ping {
	struct completion done;
	struct o2ib_result result;
};

static void ping_event(const struct o2ib_event *event)
{
	struct ping *ping = event->context;

	if (event->last) {
		ping->result = event->result;
		complete(&ping->done);
	}
}

static struct o2ib_result fetch_answer(u64 source, u64 nid, unsigned int timeout_ms,
				       struct page *page)
{
	struct bio_vec vec = { .bv_page = page, .bv_len = ANSWER_ROOM };
	struct o2ib_endpoint *endpoint = o2ib_open(ping_event);
	struct ping ping;
	struct o2ib_request request = {
		.nid = nid,
		.match_bits = O2IB_PING_MATCH_BITS,
		.timeout_ms = timeout_ms,
		.context = &ping,
		.flags = O2IB_REQUEST_SOURCE,
		.source = source,
	};
	bool interrupted = false;
	int err;

	if (IS_ERR(endpoint))
		return o2ib_refusal(PTR_ERR(endpoint));

	init_completion(&ping.done);
	iov_iter_bvec(&request.data, READ, &vec, 1, ANSWER_ROOM);
	err = o2ib_get(endpoint, &request);
	if (!err)
		interrupted = wait_for_completion_interruptible(&ping.done);
	else if (err == -ENETUNREACH || err == -EINVAL)
		ping.result = o2ib_make_result(O2IB_NO_NET, 0);
	else
		ping.result = o2ib_refusal(err);
	o2ib_endpoint_close(endpoint, 0);

	if (interrupted && ping.result.error)
		ping.result.error = -EINTR;
	return ping.result;
}

int o2ib_ping_from(u64 source, u64 nid, unsigned int timeout_ms, u64 *nids,
		   unsigned int max_nids, struct o2ib_result *result)
{
	struct page *page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	int count = 0;

	*result = page ? fetch_answer(source, nid, timeout_ms, page) :
			 o2ib_refusal(-ENOMEM);
	if (!result->error)
		count = o2ib_decode_ping(page_address(page), result->length,
					 nids, max_nids);
	if (count < 0)
		*result = o2ib_make_result(O2IB_BAD_PING, 0);
	if (page)
		__free_page(page);
	return result->error ?: count;
}
EXPORT_SYMBOL_GPL(o2ib_ping_from);

int o2ib_ping(u64 nid, unsigned int timeout_ms, u64 *nids,
	      unsigned int max_nids, struct o2ib_result *result)
{
	return o2ib_ping_from(0, nid, timeout_ms, nids, max_nids, result);
}
EXPORT_SYMBOL_GPL(o2ib_ping);
