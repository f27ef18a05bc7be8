/* SPDX-License-Identifier: GPL-2.0 */
/*
 * LNet-style PUT and GET for kernel modules.
 *
 * Every function here may sleep. Handlers run in process context with no lock
 * held, several at a time, and never from inside one of these functions. They
 * may sleep, and may call anything here but o2ib_close() and the pings,
 * but must not wait for another event: that may be queued behind them.
 *
 * An event can come, on another thread, before the call that causes it has
 * returned. That includes the last event, so prepare the context first.
 *
 * Memory is given as a bio_vec iterator of either direction. The iterator is
 * copied; its vector and pages must last until the event marked @last.
 * o2ib_iter_create() makes one for memory from kmalloc() or vmalloc().
 */
#ifndef O2IBLND_O2IBLND_H
#define O2IBLND_O2IBLND_H

#include <linux/bits.h>
#include <linux/bvec.h>
#include <linux/uio.h>
#include <o2iblnd/types.h>

/* Portals are 1 to O2IB_PORTALS - 1. Portal 0 is LNet's own, for pings. */
#define O2IB_PORTALS	64

struct o2ib_buffer;
struct o2ib_endpoint;

/**
 * enum o2ib_event_type - what happened
 * @O2IB_EVENT_SENT: our PUT or GET has left, or has failed to
 * @O2IB_EVENT_ACK: after SENT: our PUT was taken, or its deadline passed
 * @O2IB_EVENT_REPLY: after SENT: our GET was answered, or its deadline passed
 * @O2IB_EVENT_PUT: a peer wrote to a posted buffer. Its ACK is sent once the
 *                  handler has returned.
 * @O2IB_EVENT_GET: a peer read from a posted buffer
 * @O2IB_EVENT_UNLINKED: a posted buffer is no longer in use
 * @O2IB_EVENT_LINK_UP: after o2ib_watch(): this node's NID @nid can be used
 * @O2IB_EVENT_LINK_DOWN: likewise: it cannot, as its link is down or its net is deleted
 * @O2IB_EVENT_PEER_LOST: likewise: the last connection to @nid, or attempt at one, has
 *                        failed. A peer that disconnects properly is not lost.
 */
enum o2ib_event_type {
	O2IB_EVENT_SENT,
	O2IB_EVENT_ACK,
	O2IB_EVENT_REPLY,
	O2IB_EVENT_PUT,
	O2IB_EVENT_GET,
	O2IB_EVENT_UNLINKED,
	O2IB_EVENT_LINK_UP,
	O2IB_EVENT_LINK_DOWN,
	O2IB_EVENT_PEER_LOST,
};

/**
 * struct o2ib_event - one event, valid while the handler runs
 * @type: what happened
 * @context: of the request or buffer
 * @last: the request or buffer has no more events, and its memory is free
 * @result: success or failure, and the bytes moved (for an ACK, accepted)
 * @nid: the other end
 * @pid: the other end's PID
 * @portal: from the request
 * @match_bits: from the request
 * @hdr_data: from a PUT
 * @requested: the length before truncation
 * @offset: where in the posted buffer the bytes are
 */
struct o2ib_event {
	enum o2ib_event_type type;
	void *context;
	bool last;
	struct o2ib_result result;
	u64 nid;
	u32 pid;
	u32 portal;
	u64 match_bits;
	u64 hdr_data;
	u32 requested;
	u32 offset;
};

/**
 * o2ib_open() - create an endpoint, which owns buffers and requests
 * @handler: called with each of their events
 *
 * Return: the endpoint or an ERR_PTR().
 */
struct o2ib_endpoint *o2ib_open(void (*handler)(const struct o2ib_event *));

/**
 * o2ib_close() - unlink an endpoint's buffers and end its requests
 * @endpoint: freed by this call
 *
 * What is unfinished after a second is cancelled, so this needs no help from
 * any peer. On return every last event has been handled.
 */
void o2ib_close(struct o2ib_endpoint *endpoint);

/**
 * o2ib_watch() - also be told of links that change and peers that are lost
 * @endpoint: whose handler gets those events, until it is closed
 * @context: passed back in them. None of them is marked @last.
 */
void o2ib_watch(struct o2ib_endpoint *endpoint, void *context);

/**
 * o2ib_list_nids() - this node's own NIDs, on the nets that this interface can use
 * @nids: filled in, whether their links are up or not
 * @max_nids: room in @nids
 *
 * Return: how many there are, which may be more than @max_nids.
 */
unsigned int o2ib_list_nids(u64 *nids, unsigned int max_nids);

/**
 * o2ib_iter_create() - describe memory for a buffer or a request
 * @iter: filled in. Give it to o2ib_iter_destroy() as it is, after the last event.
 * @memory: from kmalloc(), vmalloc() or the page allocator
 * @length: its size
 *
 * Return: 0, -ENOMEM, or -EINVAL for memory on the stack or in a module's own data.
 */
int o2ib_iter_create(struct iov_iter *iter, void *memory, size_t length);

/**
 * o2ib_iter_destroy() - free what o2ib_iter_create() allocated, but not the memory
 * @iter: from o2ib_iter_create(), or zeroed
 */
void o2ib_iter_destroy(struct iov_iter *iter);

#define O2IB_BUFFER_PUT			BIT(0)	/* peers may write */
#define O2IB_BUFFER_GET			BIT(1)	/* peers may read */
#define O2IB_BUFFER_REMOTE_OFFSET	BIT(2)	/* else a running offset */
#define O2IB_BUFFER_TRUNCATE		BIT(3)	/* else too long is dropped */
#define O2IB_BUFFER_NO_ACK		BIT(4)
#define O2IB_BUFFER_MIN_FREE		BIT(5)	/* @min_free is set */
/* It is unlinked once it is used up, so it must not be given to o2ib_unlink(). */
#define O2IB_BUFFER_AUTO_UNLINK		BIT(6)

/**
 * struct o2ib_buffer_config - a buffer to post
 * @portal: where to post it, behind those already there
 * @match_bits: what a request must carry
 * @ignore_bits: bits that are not compared
 * @source_nid: the only sender allowed; 0 or O2IB_NID_ANY for any
 * @source_pid: likewise; 0 or O2IB_PID_ANY for any
 * @flags: O2IB_BUFFER_*, with at least one of PUT and GET
 * @uses: it stops matching after this many requests; 0 for no limit. With a
 *        running offset it also stops when it is full.
 * @data: its memory, which may be left zeroed for none
 * @context: passed back in events
 * @min_free: with its flag and a running offset, it is full once less than this
 *            is left. Make it the longest request, and none is dropped.
 */
struct o2ib_buffer_config {
	u32 portal;
	u64 match_bits;
	u64 ignore_bits;
	u64 source_nid;
	u32 source_pid;
	unsigned int flags;
	unsigned int uses;
	struct iov_iter data;
	void *context;
	u32 min_free;
};

/**
 * o2ib_post() - offer memory to peers, on all nets
 * @endpoint: its owner
 * @config: copied
 *
 * Return: an ERR_PTR(), or the buffer. Without O2IB_BUFFER_AUTO_UNLINK that stays
 * valid, even when used up, until it is given to o2ib_unlink() or its endpoint is closed.
 * The error is -ESHUTDOWN while the endpoint is closing.
 */
struct o2ib_buffer *o2ib_post(struct o2ib_endpoint *endpoint,
			      const struct o2ib_buffer_config *config);

/**
 * o2ib_unlink() - withdraw a buffer
 * @buffer: matches nothing once this returns
 *
 * O2IB_EVENT_UNLINKED follows the events of transfers that are under way.
 * While the endpoint is closing, a handler may call this for any buffer whose
 * last event has not yet come.
 */
void o2ib_unlink(struct o2ib_buffer *buffer);

/**
 * o2ib_hold_requests() - have PUTs that match no buffer wait for one to be posted
 * @endpoint: until it is closed
 * @portal: their portal
 * @max_held: a PUT beyond so many is dropped, as is one that has waited for a
 *            third of the module's timeout
 *
 * They are matched in the order of their arrival. Each that waits uses one of its
 * sender's credits. Once it has none, nothing else from it arrives, so posting a
 * buffer must never wait for a peer's reply.
 *
 * Return: 0, -EINVAL, -ESHUTDOWN, or -EBUSY if another endpoint holds them.
 */
int o2ib_hold_requests(struct o2ib_endpoint *endpoint, u32 portal, unsigned int max_held);

#define O2IB_REQUEST_ACK	BIT(0)	/* PUT: ask for an ACK */
/*
 * GET: a promise that the reply will fill @data, which saves a round trip.
 * Break it only with o2iblnd peers: others may report bytes they did not write.
 */
#define O2IB_REQUEST_FULL_REPLY	BIT(1)
#define O2IB_REQUEST_SOURCE	BIT(2)	/* @source is set */
/*
 * A GET, or a PUT that asks for an ACK: an o2iblnd target that drops it says so, and the
 * last event has -ENODATA. LNet and earlier releases stay silent.
 */
#define O2IB_REQUEST_TELL_MISS	BIT(3)

/**
 * struct o2ib_request - a PUT or a GET
 * @nid: the target, which may be one of this node's own NIDs or O2IB_NID_LO
 * @gateway: an LNet router on one of this node's nets, or 0 for none
 * @portal: the target's portal
 * @match_bits: select the target's buffer
 * @offset: where in that buffer, if it has O2IB_BUFFER_REMOTE_OFFSET
 * @hdr_data: 64 bits that a PUT carries to the target's event, never swapped
 * @flags: O2IB_REQUEST_*
 * @timeout_ms: deadline for the last event; 0 for the module's timeout. A
 *              target that matches nothing is silent by default, so this is how
 *              a miss ends. If it passes during a bulk transfer, the connection
 *              is closed to get the pages back.
 * @data: source or sink, at most O2IB_MTU bytes; may be left zeroed for none
 * @context: passed back in events
 * @source: with its flag, the NID to send from, where a net has several interfaces
 */
struct o2ib_request {
	u64 nid;
	u64 gateway;
	u32 portal;
	u64 match_bits;
	u32 offset;
	u64 hdr_data;
	unsigned int flags;
	unsigned int timeout_ms;
	struct iov_iter data;
	void *context;
	u64 source;
};

/**
 * o2ib_put() - write to a peer's buffer
 * @endpoint: the request's owner
 * @request: copied
 *
 * Return: 0 if events will follow: SENT and then, if that succeeded and one
 * was asked for, ACK. Otherwise -EINVAL, -EMSGSIZE, -ENOMEM, -ENETUNREACH (no
 * interface on that net, or LNet owns it) or -ESHUTDOWN.
 */
int o2ib_put(struct o2ib_endpoint *endpoint,
	     const struct o2ib_request *request);

/**
 * o2ib_get() - read from a peer's buffer
 * @endpoint: the request's owner
 * @request: copied
 *
 * Return: as o2ib_put(). The events are SENT and, if that succeeded, REPLY.
 */
int o2ib_get(struct o2ib_endpoint *endpoint,
	     const struct o2ib_request *request);

/**
 * o2ib_cancel() - end requests as if their deadlines had passed
 * @endpoint: their owner
 * @context: that of the requests to end
 *
 * It does not wait. Each still gets its last event, which says -ECANCELED unless the
 * request succeeded first. The target may have received it either way.
 *
 * Return: how many were unfinished.
 */
unsigned int o2ib_cancel(struct o2ib_endpoint *endpoint, const void *context);

/*
 * An LNet ping is a GET from portal 0 with these match bits. It alone can also be
 * sent on a net that LNet owns.
 */
#define O2IB_PING_MATCH_BITS	BIT_ULL(63)

/**
 * o2ib_ping() - ask a node for its NIDs, and wait for the answer
 * @nid: the node
 * @timeout_ms: as in &struct o2ib_request
 * @nids: filled with its NIDs, loopback first
 * @max_nids: room in @nids
 * @result: how the ping ended
 *
 * Return: the number of NIDs stored, or a negative errno. A signal ends the
 * wait with -EINTR.
 */
int o2ib_ping(u64 nid, unsigned int timeout_ms, u64 *nids,
	      unsigned int max_nids, struct o2ib_result *result);

/**
 * o2ib_ping_from() - o2ib_ping(), from one of this node's NIDs
 * @source: that NID, or 0 for any
 * @nid: the node
 * @timeout_ms: as for o2ib_ping()
 * @nids: likewise
 * @max_nids: likewise
 * @result: likewise
 *
 * Return: as o2ib_ping().
 */
int o2ib_ping_from(u64 source, u64 nid, unsigned int timeout_ms, u64 *nids,
		   unsigned int max_nids, struct o2ib_result *result);

#endif
