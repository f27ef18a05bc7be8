// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/string.h>

#include "proto/credits.h"
#include "proto/replay.h"

static bool is_bare(u8 type)
{
	return type == O2IB_NOOP || o2ib_is_session_message(type);
}

static bool peer_is_blocked(const struct o2ib_tally *tally)
{
	return tally->bare_received >= O2IB_BARE_WINDOW;
}

/* Both windows can fill at once. The extra message then opens the peer's. */
bool o2ib_tally_allows_bare(const struct o2ib_tally *tally)
{
	return tally->bare[O2IB_BARE_WINDOW - 1 + peer_is_blocked(tally)] <= tally->acked;
}

/* Must we send something now, if only a NOOP? */
bool o2ib_tally_overdue(const struct o2ib_tally *tally)
{
	return tally->receipt_is_urgent || peer_is_blocked(tally);
}

/* Counts a message that is allowed, and gives it its position and our count. */
void o2ib_tally_send(struct o2ib_tally *tally, struct o2ib_msg *msg)
{
	u8 type = msg->type;

	msg->src.stamp = ++tally->sent;
	msg->dst.stamp = tally->received;
	if (is_bare(type)) {
		memmove(tally->bare + 1, tally->bare, O2IB_BARE_WINDOW * sizeof(*tally->bare));
		tally->bare[0] = tally->sent;
	}
	tally->hello_sent |= type == O2IB_HELLO;
	tally->asking |= type == O2IB_ASK;
	tally->asked &= type != O2IB_TELL;

	tally->bare_received = 0;
	tally->owes_receipt = false;
	tally->receipt_is_urgent = false;
}

static bool is_in_turn(const struct o2ib_tally *tally, u8 type)
{
	switch (type) {
	case O2IB_NOOP:
	case O2IB_BYE:
		return true;
	case O2IB_HELLO:
		return !tally->hello_received;
	case O2IB_ASK:
		return !tally->asked;
	case O2IB_TELL:
		return tally->asking;
	default:
		return tally->hello_sent && tally->hello_received;
	}
}

static bool ends_a_source(const struct o2ib_msg *msg)
{
	return (msg->type == O2IB_PUT_DONE || msg->type == O2IB_GET_DONE ||
		msg->type == O2IB_GET_DATA) && msg->status >= 0;
}

/*
 * Each unacknowledged message fills a buffer that the peer promised. So a peer that
 * promises more and acknowledges nothing cannot make us keep copies without end.
 */
enum o2ib_reason o2ib_tally_receive(struct o2ib_tally *tally, const struct o2ib_msg *msg,
				    unsigned int depth)
{
	u64 position = o2ib_carried_position(msg), count = o2ib_carried_count(msg);

	/* Soft-RoCE can repeat a send. Counted again, it would also be delivered again. */
	if (position && position <= tally->received)
		return O2IB_OUT_OF_SEQUENCE;
	if (position != tally->received + 1 || !o2ib_count_is_possible(tally, count) ||
	    tally->sent - count > o2ib_receive_buffers(depth))
		return O2IB_BAD_COUNT;
	if (!is_in_turn(tally, msg->type))
		return O2IB_BAD_TYPE;
	if (is_bare(msg->type) && tally->bare_received > O2IB_BARE_WINDOW)
		return O2IB_BAD_OVERSPEND;

	tally->acked = count;
	tally->received++;
	tally->bare_received += is_bare(msg->type);
	tally->owes_receipt |= !is_bare(msg->type);
	tally->receipt_is_urgent |= ends_a_source(msg);
	tally->hello_received |= msg->type == O2IB_HELLO;
	tally->asked |= msg->type == O2IB_ASK;
	tally->asking &= msg->type != O2IB_TELL;
	return O2IB_OK;
}

/* @count is how many messages the peer received. Only DONE is sure before that is final. */
enum o2ib_verdict o2ib_judge_progress(const struct o2ib_progress *progress, u64 count)
{
	if (progress->last && progress->last <= count)
		return O2IB_VERDICT_DONE;
	if (progress->continued || (progress->request && progress->request <= count))
		return O2IB_VERDICT_CONTINUE;
	return O2IB_VERDICT_RESEND;
}

/* Not what an operator asked for, and not what the same message would cause again. */
bool o2ib_session_outlives(enum o2ib_reason reason)
{
	switch (reason) {
	case O2IB_ABORTED:
	case O2IB_LINK_DOWN:
	case O2IB_DEVICE_REMOVED:
	case O2IB_DEVICE_CHANGED:
	case O2IB_DEVICE_ERROR:
	case O2IB_DISCONNECTED:
	case O2IB_PEER_NOT_READY:
	case O2IB_PEER_QP_ERROR:
	case O2IB_CREDIT_TIMEOUT:
	case O2IB_ANSWER_TIMEOUT:
		return true;
	default:
		return o2ib_reasons[reason].blame == O2IB_BLAME_NETWORK;
	}
}
