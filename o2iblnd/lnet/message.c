// SPDX-License-Identifier: GPL-2.0
/* Messages, both ways. The transport's token is the struct lnet_msg. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/sched/mm.h>

#include "lnet/adapter.h"

#define ACTIVATION_POLL_MS	20
#define ACTIVATION_POLLS	100

static_assert(sizeof(struct o2ib_hdr) == sizeof(struct lnet_hdr_nid4));
static_assert(O2IB_MTU == LNET_MTU);

static int check_sendable(struct lnet_msg *msg)
{
	if (!nid_is_nid4(&msg->msg_target.nid) ||
	    !nid_is_nid4(&msg->msg_hdr.src_nid) ||
	    !nid_is_nid4(&msg->msg_hdr.dest_nid)) {
		pr_err_ratelimited("%s to %s: o2ib carries only NIDs with a 32-bit address\n",
				   libcfs_nidstr(&msg->msg_hdr.src_nid),
				   libcfs_nidstr(&msg->msg_hdr.dest_nid));
		return -EAFNOSUPPORT;
	}
	return 0;
}

/*
 * Lustre's bulk GETs name the exact length. A ping offers room to spare, and a
 * router has no reply to give.
 */
static bool expects_full_reply(const struct lnet_msg *msg)
{
	return msg->msg_type == LNET_MSG_GET && !msg->msg_routing &&
	       !msg->msg_target_is_router &&
	       msg->msg_hdr.msg.get.ptl_index != LNET_RESERVED_PORTAL;
}

static void describe(struct lnet_msg *msg, struct o2ib_message *message)
{
	const struct lnet_libmd *md = msg->msg_md;

	message->peer = lnet_nid_to_nid4(&msg->msg_target.nid);
	lnet_hdr_to_nid4(&msg->msg_hdr, (struct lnet_hdr_nid4 *)&message->hdr);
	message->full_reply = expects_full_reply(msg);
	message->token = msg;
	message->reply_token = NULL;
	if (message->full_reply)
		o2ib_lnet_slice(&message->data, md->md_kiov, md->md_niov, 0,
				md->md_length);
	else
		o2ib_lnet_slice(&message->data, msg->msg_kiov, msg->msg_niov,
				msg->msg_offset, msg->msg_len);
}

static int submit(struct o2ib_rail *rail, struct lnet_msg *msg)
{
	const struct o2ib_mapper *mapper = o2ib_lnet_mapper(msg);
	struct o2ib_message message;
	int err;

	describe(msg, &message);
	if (o2ib_is_direct_get_with(&message, mapper)) {
		message.reply_token = lnet_create_reply_msg(rail->lnet, msg);
		if (!message.reply_token)
			return -EIO;
		/* That used up the sink's one reply. */
		msg->msg_no_resend = true;
	}
	err = o2ib_send_with(rail->transport, &message, mapper);
	if (err) {
		msg->msg_health_status = LNET_MSG_STATUS_LOCAL_ERROR;
		lnet_finalize(message.reply_token, err);
	}
	return err;
}

int o2ib_lnet_send(struct lnet_ni *ni, void *delivery, struct lnet_msg *msg)
{
	unsigned int flags;
	int err = check_sendable(msg);

	if (err)
		return err;
	/* The rules of "lctl net_drop_add -e". */
	if (msg->msg_txni &&
	    lnet_send_error_simulation(msg, &msg->msg_health_status)) {
		lnet_finalize(msg, -EIO);
		return 0;
	}
	if (!msg->msg_vmflush)
		return submit(ni->ni_data, msg);

	/* This message frees memory, so it must not wait for memory. */
	flags = memalloc_noreclaim_save();
	err = submit(ni->ni_data, msg);
	memalloc_noreclaim_restore(flags);
	return err;
}

/* We listen a moment before LNet has finished starting the interface. */
static bool await_start(struct lnet_ni *ni)
{
	int polls = ACTIVATION_POLLS;

	while (READ_ONCE(ni->ni_state) == LNET_NI_STATE_INIT && polls--)
		msleep(ACTIVATION_POLL_MS);
	return READ_ONCE(ni->ni_state) != LNET_NI_STATE_INIT;
}

int o2ib_lnet_deliver(struct o2ib_ni *transport, struct o2ib_delivery *delivery,
		      const struct o2ib_arrival *arrival)
{
	struct o2ib_rail *rail = o2ib_ni_context(transport);
	struct lnet_nid peer;
	struct lnet_hdr hdr;

	if (o2ib_pings_deliver(transport, delivery, arrival))
		return 0;
	if (READ_ONCE(rail->cut_off) || !await_start(rail->lnet))
		return -ESHUTDOWN;
	/* LNet takes no more, but an error would close the connection under the peer. */
	if (READ_ONCE(rail->shutting_down) || o2ib_lnet_is_stopping()) {
		WRITE_ONCE(rail->heard, true);
		o2ib_discard(delivery);
		return 0;
	}
	lnet_nid4_to_nid(arrival->peer, &peer);
	lnet_hdr_from_nid4(&hdr, (const struct lnet_hdr_nid4 *)arrival->hdr);
	return lnet_parse(rail->lnet, &hdr, &peer, delivery, arrival->direct);
}

/*
 * A delivery may stay unanswered for as long as LNet likes: the credit that it
 * holds slows the sender down. But LNet drops the PUTs that wait for a buffer
 * just once, as a deletion begins, and would wait for ever for a later one.
 */
int o2ib_lnet_may_park(struct lnet_ni *ni, void *delivery, struct lnet_msg *msg,
		       void **new_delivery)
{
	bool deleting = READ_ONCE(ni->ni_state) == LNET_NI_STATE_DELETING;

	return deleting && !msg->msg_routing ? -ESHUTDOWN : 0;
}

int o2ib_lnet_receive(void *delivery, struct lnet_msg *msg,
		      const struct iov_iter *data)
{
	if (!msg) {
		o2ib_discard(delivery);
		return 0;
	}
	return o2ib_receive_with(delivery, data, msg, o2ib_lnet_mapper(msg));
}

/* Needs LNet's net lock. */
static bool has_another_way(struct lnet_ni *ni, struct lnet_peer_ni *neighbour)
{
	struct lnet_peer *peer;

	if (!neighbour || !neighbour->lpni_peer_net || !neighbour->lpni_peer_net->lpn_peer)
		return false;
	peer = neighbour->lpni_peer_net->lpn_peer;
	return lnet_isrouter(neighbour) || peer->lp_nnis > 1 ||
	       (lnet_peer_is_multi_rail(peer) && !list_is_singular(&ni->ni_net->net_ni_list));
}

/* An odd token is a ping of o2ibctl's, which is there to find out about the connection. */
bool o2ib_lnet_should_wait(struct o2ib_ni *transport, void *token)
{
	struct o2ib_rail *rail = o2ib_ni_context(transport);
	struct lnet_msg *msg = token;
	bool fails_over;
	int cpt;

	if ((uintptr_t)token & 1)
		return false;
	cpt = lnet_net_lock_current();
	fails_over = has_another_way(rail->lnet, msg->msg_txpeer ?: msg->msg_rxpeer);
	lnet_net_unlock(cpt);
	return !fails_over;
}

static enum lnet_msg_hstatus local_status(const struct o2ib_result *result)
{
	if (result->unsent || result->error == -ENOLINK)
		return result->error == -ENETUNREACH ?
		       LNET_MSG_STATUS_LOCAL_NO_ROUTE :
		       LNET_MSG_STATUS_LOCAL_DROPPED;
	if (result->error == -ENOMEM || result->error == -EFAULT ||
	    result->error == -EMSGSIZE)
		return LNET_MSG_STATUS_LOCAL_ERROR;
	/*
	 * It went down with its connection. Ten local failures take our interface
	 * out of service for every peer, until pings have healed it, and LNet
	 * hears of a dead link or device without them.
	 */
	return LNET_MSG_STATUS_REMOTE_DROPPED;
}

/*
 * LNet resends an answer only through the router that brought the request. One
 * more try rides out a flap, but each after it keeps Lustre from another router.
 */
static bool has_retried_its_only_router(const struct lnet_msg *msg)
{
	return msg->msg_target_is_router && !msg->msg_routing && msg->msg_retry_count &&
	       (msg->msg_type == LNET_MSG_REPLY || msg->msg_type == LNET_MSG_ACK);
}

/*
 * A status says whose health LNet lowers and whether it may resend, which it
 * does after DROPPED and NO_ROUTE. Lustre bears a message that arrives twice.
 * A network timeout is never given: it would lose the message, and let one dead
 * peer cost our interface its health.
 */
static enum lnet_msg_hstatus health_status(const struct lnet_msg *msg,
					   const struct o2ib_result *result)
{
	/* A GET that matched nothing has crossed a healthy network. */
	if (result->error == -ENODATA)
		return LNET_MSG_STATUS_OK;

	switch (result->blame) {
	case O2IB_BLAME_LOCAL:
		return local_status(result);
	case O2IB_BLAME_REMOTE:
		/* The peer has these two, and another rail would not help. */
		if (o2ib_peer_reported(result))
			return LNET_MSG_STATUS_REMOTE_ERROR;
		if (result->error == -ETIMEDOUT && !result->unsent)
			return LNET_MSG_STATUS_REMOTE_TIMEOUT;
		return LNET_MSG_STATUS_REMOTE_DROPPED;
	case O2IB_BLAME_NETWORK:
		if (has_retried_its_only_router(msg))
			return LNET_MSG_STATUS_REMOTE_TIMEOUT;
		return LNET_MSG_STATUS_REMOTE_DROPPED;
	default:
		return LNET_MSG_STATUS_OK;
	}
}

static bool is_direct_reply(const struct lnet_msg *msg)
{
	return msg->msg_type == LNET_MSG_GET &&
	       msg->msg_ev.type == LNET_EVENT_REPLY;
}

void o2ib_lnet_finish(struct o2ib_ni *transport, void *token,
		      const struct o2ib_result *result)
{
	struct o2ib_rail *rail = o2ib_ni_context(transport);
	struct lnet_msg *msg = token;

	if (o2ib_pings_finish(transport, token, result))
		return;
	if (is_direct_reply(msg))
		lnet_set_reply_msg_len(rail->lnet, msg, result->length);
	msg->msg_health_status = health_status(msg, result);
	lnet_finalize(msg, result->error);
}
