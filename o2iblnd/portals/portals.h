/* SPDX-License-Identifier: GPL-2.0 */
/* PUT, GET, ACK and REPLY on top of lnd.h. */
#ifndef O2IB_PORTALS_PORTALS_H
#define O2IB_PORTALS_PORTALS_H

#include <linux/completion.h>
#include <linux/mm.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <o2iblnd/lnd.h>
#include <o2iblnd/o2iblnd.h>

#include "portals/match.h"
#include "proto/ping.h"
#include "proto/reason.h"

/* So many of our requests, and so many of our peers', need no free memory. */
#define O2IB_RESERVED_TRANSFERS	32

struct o2ib_endpoint {
	void (*handler)(const struct o2ib_event *event);
	u32 id;
	refcount_t users;	/* its owner, its buffers and its transfers */
	struct completion unused;
	struct xarray awaiting;	/* requests that an ACK or REPLY may claim */
	bool watches;
	void *watch_context;

	spinlock_t lock;	/* all below; outside a portal's lock */
	struct list_head buffers;
	struct list_head transfers;
	bool closing;
	unsigned long cancel_at;
	bool reaping;
	unsigned long next_reap;
	struct delayed_work reaper;
	struct rcu_head rcu;
};

/* Stands for one message in the transport. */
struct o2ib_token {
	void (*finish)(struct o2ib_token *token, struct o2ib_ni *ni,
		       const struct o2ib_result *result);
	u64 local_nid;
	u64 peer;
};

/* Odd, so that the owner of a borrowed interface can tell it from its own. */
static inline void *o2ib_token_handle(struct o2ib_token *token)
{
	return (void *)token + 1;
}

/* Says where the message is, for o2ib_token_abort(), which may run at once. */
static inline void o2ib_token_route(struct o2ib_token *token, u64 local_nid,
				    u64 peer)
{
	WRITE_ONCE(token->peer, peer);
	WRITE_ONCE(token->local_nid, local_nid);
}

/* A request of ours, or a peer's on one of our buffers. */
struct o2ib_transfer {
	struct list_head entry;
	struct o2ib_endpoint *endpoint;	/* NULL for portal 0 */
	refcount_t ref;
	unsigned long deadline;
	bool is_request;	/* of ours */
	bool cancelled;
	/* Called, perhaps repeatedly, once the deadline has passed. */
	void (*expire)(struct o2ib_transfer *transfer);
	/* Gives the last event and frees the transfer. */
	void (*complete)(struct o2ib_transfer *transfer);
	struct o2ib_event event;
};

struct o2ib_buffer {
	struct o2ib_endpoint *endpoint;
	struct list_head endpoint_entry;
	refcount_t ref;		/* until unlinked, and for each transfer */
	struct work_struct last_event;

	/* Under its portal's lock. */
	struct list_head portal_entry;
	struct o2ib_offer offer;
	bool unlinked;
};

/* A peer's PUT or GET that has matched. */
struct o2ib_incoming {
	struct o2ib_transfer transfer;
	struct o2ib_token token;
	struct o2ib_buffer *buffer;
	struct iov_iter data;
	struct o2ib_hdr request;
	struct bio_vec ping_vec;
	void *long_ping;	/* if the node has several NIDs */
	u8 short_ping[O2IB_PING_SIZE(1)];
};

/* A PUT that may have to wait for a buffer. */
struct o2ib_pending {
	struct o2ib_hdr hdr;
	/* Called once, with no lock held. @incoming is NULL if the PUT is dropped. */
	void (*resume)(struct o2ib_pending *pending, struct o2ib_incoming *incoming);

	/* Private to holding.c. */
	struct list_head entry;
	bool held;
	unsigned long deadline;
	struct o2ib_incoming *incoming;
};

extern struct workqueue_struct *o2ib_portals_wq;

/* endpoint.c */
void o2ib_endpoint_put(struct o2ib_endpoint *endpoint);
struct o2ib_endpoint *o2ib_endpoint_find(u32 id);
void o2ib_endpoint_close(struct o2ib_endpoint *endpoint, unsigned long grace);
void o2ib_tell_watchers(enum o2ib_event_type type, u64 nid);
void o2ib_transfer_start(struct o2ib_transfer *transfer);
void o2ib_transfer_put(struct o2ib_transfer *transfer);

/* buffer.c */
void o2ib_buffers_init(void);
struct o2ib_buffer *o2ib_buffer_match(const struct o2ib_wanted *wanted,
				      struct o2ib_extent *range);
void o2ib_buffer_put(struct o2ib_buffer *buffer);
void o2ib_buffers_unlink_all(struct o2ib_endpoint *endpoint);

/* holding.c */
void o2ib_holding_init(void);
void o2ib_holding_exit(void);
bool o2ib_is_holding(const struct o2ib_hdr *hdr);
void o2ib_match_or_hold(struct o2ib_pending *pending);
void o2ib_withdraw_pending(struct o2ib_pending *pending);
void o2ib_holding_begin_post(u32 portal);
void o2ib_holding_end_post(u32 portal);
void o2ib_holding_stop(struct o2ib_endpoint *endpoint);

/* A handle that starts with this mark asks for an ACK of this length if it matches nothing. */
#define O2IB_TELL_MISS_MARK	(0xfeedULL << 48)
#define O2IB_TELL_MISS_MASK	GENMASK_ULL(63, 48)
#define O2IB_ACK_MISSED		U32_MAX

static inline u64 o2ib_handle_head(const struct o2ib_handle *handle)
{
	return le64_to_cpu((__force __le64)handle->opaque[0]);
}

static inline bool o2ib_tells_miss(const struct o2ib_handle *handle)
{
	return (o2ib_handle_head(handle) & O2IB_TELL_MISS_MASK) == O2IB_TELL_MISS_MARK;
}

/* target.c */
int o2ib_target_init(void);
void o2ib_target_exit(void);
struct o2ib_incoming *o2ib_incoming_match(const struct o2ib_hdr *hdr, struct o2ib_ni *ni);
bool o2ib_incoming_wants_ack(const struct o2ib_incoming *incoming);
void o2ib_serve_request(struct o2ib_ni *ni, struct o2ib_delivery *delivery,
			const struct o2ib_arrival *arrival);

/* initiator.c */
int o2ib_initiator_init(void);
void o2ib_initiator_exit(void);
bool o2ib_take_response(struct o2ib_delivery *delivery,
			const struct o2ib_arrival *arrival);

/* nets.c: what these return lasts until o2ib_nets_unlock(). */
int o2ib_nets_lock(void);
void o2ib_nets_unlock(int cookie);
struct o2ib_ni *o2ib_ni_with_nid(u64 nid);
bool o2ib_ni_still_has(struct o2ib_ni *ni, u64 nid);
struct o2ib_ni *o2ib_choose_ni(u32 net, u64 source, bool for_ping);
unsigned int o2ib_describe_nets(struct o2ib_ni *asked, void *ping, unsigned int room);
void o2ib_token_abort(struct o2ib_token *token);

/* The transport's refusal to take a message, as the result of an event. */
static inline struct o2ib_result o2ib_refusal(int err)
{
	return o2ib_make_result(err == -ESHUTDOWN ? O2IB_SHUTDOWN :
						    O2IB_NO_MEMORY, 0);
}

#endif
