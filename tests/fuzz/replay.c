// SPDX-License-Identifier: GPL-2.0
/*
 * Two ends whose connection breaks, on a schedule that the input picks. No message is
 * refused or finds no buffer, no header is delivered twice, and at rest every transfer
 * has ended at both ends. A peer that sends anything at all cannot make the counts absurd.
 */
#include "fuzz.h"
#include "proto/credits.h"
#include "proto/replay.h"

#define MAX_DEPTH	8
#define MAX_TRANSFERS	64
#define MAX_IN_FLIGHT	(2 * MAX_DEPTH + 4)

enum step { ABSENT, QUEUED, PARKED, AWAITING, OWES_ACK, OWES_DONE, SENT, HELD, OVER };

struct part {
	enum step step;
	struct o2ib_progress progress;
};

struct transfer {
	u8 type;
	struct side *from;
	struct part initiator, target;
	bool has_request;	/* the target has, on this connection */
	int deliveries;
};

struct side {
	struct o2ib_credits credits;
	struct o2ib_tally tally;
	struct o2ib_msg incoming[MAX_IN_FLIGHT];
	unsigned int nr_incoming;
	struct side *other;
};

static struct transfer transfers[MAX_TRANSFERS];
static unsigned int nr_transfers, depth;

#define for_each_transfer(t)	for (struct transfer *t = transfers; t < transfers + nr_transfers; t++)

static struct part *part_at(struct side *side, struct transfer *transfer)
{
	return transfer->from == side ? &transfer->initiator : &transfer->target;
}

/* Returns its position. */
static u64 send(struct side *side, u8 type, const struct transfer *transfer)
{
	struct side *other = side->other;
	struct o2ib_msg msg = {
		.type = type,
		.credits = o2ib_credits_spend(&side->credits, type),
		.cookie = transfer ? transfer - transfers : 0,
	};

	o2ib_tally_send(&side->tally, &msg);
	assert(other->nr_incoming < o2ib_receive_buffers(depth));
	other->incoming[other->nr_incoming++] = msg;
	return side->tally.sent;
}

static bool send_bare(struct side *side, bool even_if_needless)
{
	if (!o2ib_tally_allows_bare(&side->tally))
		return false;
	if (!side->tally.hello_sent)
		return send(side, O2IB_HELLO, NULL);
	return (even_if_needless || o2ib_tally_overdue(&side->tally) || side->tally.owes_receipt ||
		side->credits.owed) && send(side, O2IB_NOOP, NULL);
}

static bool send_request(struct side *side, struct transfer *transfer)
{
	struct part *part = &transfer->initiator;

	if (!side->tally.hello_sent || !side->tally.hello_received ||
	    !o2ib_credits_allow(&side->credits, transfer->type))
		return false;
	part->progress.request = send(side, transfer->type, transfer);
	part->step = transfer->type == O2IB_IMMEDIATE ? SENT : AWAITING;
	if (part->step == SENT)
		part->progress.last = part->progress.request;
	return true;
}

static void answer(struct side *side, struct transfer *transfer)
{
	if (transfer->has_request)
		o2ib_credits_repost(&side->credits, transfer->type, transfer->type == O2IB_PUT_REQ);
	if (transfer->type == O2IB_IMMEDIATE)
		transfer->target.step = OVER;
	else if (!transfer->has_request)
		transfer->target.step = HELD;
	else
		transfer->target.step = transfer->type == O2IB_PUT_REQ ? OWES_ACK : OWES_DONE;
}

static bool advance(struct side *side, struct transfer *transfer)
{
	struct part *part = part_at(side, transfer);

	switch (part->step) {
	case QUEUED:
		return send_request(side, transfer);
	case PARKED:
		answer(side, transfer);
		return true;
	case OWES_ACK:
		part->step = AWAITING;
		return send(side, O2IB_PUT_ACK, transfer);
	case OWES_DONE:
		part->step = SENT;
		part->progress.last = send(side, transfer->type == O2IB_PUT_REQ ?
						 O2IB_PUT_DONE : O2IB_GET_DONE, transfer);
		return true;
	default:
		return false;
	}
}

static void take_request(struct transfer *transfer)
{
	if (transfer->initiator.progress.continued)
		assert(transfer->target.step == HELD || transfer->target.step == PARKED);
	else
		assert(++transfer->deliveries == 1);
	transfer->has_request = true;
	transfer->target = (struct part) { PARKED };
}

static bool receive(struct side *side)
{
	struct o2ib_msg msg = side->incoming[0];
	struct transfer *transfer = &transfers[msg.cookie];

	if (!side->nr_incoming)
		return false;
	memmove(side->incoming, side->incoming + 1, --side->nr_incoming * sizeof(msg));
	assert(!o2ib_tally_receive(&side->tally, &msg, depth));
	assert(o2ib_tally_receive(&side->tally, &msg, depth) == O2IB_OUT_OF_SEQUENCE);
	assert(!o2ib_credits_receive(&side->credits, msg.type, msg.credits));

	for_each_transfer(each) {
		struct part *part = part_at(side, each);

		if (part->step == SENT &&
		    o2ib_judge_progress(&part->progress, side->tally.acked) == O2IB_VERDICT_DONE)
			part->step = OVER;
	}
	if (msg.type == O2IB_IMMEDIATE || msg.type == O2IB_PUT_REQ || msg.type == O2IB_GET_REQ) {
		take_request(transfer);
		return true;
	}
	o2ib_credits_repost(&side->credits, msg.type, false);
	if (msg.type != O2IB_NOOP && msg.type != O2IB_HELLO) {
		assert(part_at(side, transfer)->step == AWAITING);
		part_at(side, transfer)->step = msg.type == O2IB_PUT_ACK ? OWES_DONE : OVER;
	}
	return true;
}

static void settle(struct side *side, struct transfer *transfer)
{
	u64 count = side->other->tally.received;
	struct part *part = part_at(side, transfer);
	enum o2ib_verdict verdict = o2ib_judge_progress(&part->progress, count);

	assert(o2ib_count_is_possible(&side->tally, count));
	if (part->step == ABSENT || part->step == PARKED || part->step == OVER)
		return;
	if (verdict == O2IB_VERDICT_DONE)
		part->step = OVER;
	else
		part->step = transfer->from == side ? QUEUED : HELD;
	part->progress = (struct o2ib_progress) { .continued = verdict == O2IB_VERDICT_CONTINUE };
}

static void reconnect(struct side *sides)
{
	for_each_transfer(transfer) {
		settle(&sides[0], transfer);
		settle(&sides[1], transfer);
		transfer->has_request = false;
	}
	for (int i = 0; i < 2; i++) {
		sides[i] = (struct side) { .other = &sides[!i] };
		o2ib_credits_init(&sides[i].credits, depth, 0, depth);
	}
}

static bool make_progress(struct side *side)
{
	for_each_transfer(transfer)
		if (advance(side, transfer))
			return true;
	return receive(side) || send_bare(side, false);
}

static void fuzz_honest(struct input *input)
{
	static const u8 types[] = { O2IB_IMMEDIATE, O2IB_PUT_REQ, O2IB_GET_REQ };
	static struct side sides[2];

	nr_transfers = 0;
	reconnect(sides);
	while (input->left) {
		u8 bits = draw(input, 1), action = bits >> 1 & 7, choice = bits >> 4;
		struct side *side = &sides[bits & 1];

		if (action == 0 && nr_transfers < MAX_TRANSFERS)
			transfers[nr_transfers++] = (struct transfer) {
				types[choice % ARRAY_SIZE(types)], side, { QUEUED }
			};
		else if (action == 1 && choice < 4)
			reconnect(sides);
		else if (action == 2)
			send_bare(side, choice & 1);
		else if (action < 5)
			receive(side);
		else if (choice < nr_transfers)
			advance(side, &transfers[nr_transfers - 1 - choice]);
	}

	while (make_progress(&sides[0]) || make_progress(&sides[1]))
		;
	for_each_transfer(transfer)
		assert(transfer->deliveries == 1 && transfer->initiator.step == OVER &&
		       transfer->target.step == OVER);
	assert(o2ib_tally_allows_bare(&sides[0].tally) && o2ib_tally_allows_bare(&sides[1].tally));
}

static void fuzz_dishonest(struct input *input)
{
	struct o2ib_tally tally = {};

	while (input->left) {
		u8 bits = draw(input, 1);
		struct o2ib_msg msg = {
			.type = bits & 8 ? O2IB_HELLO + bits % 5 : O2IB_NOOP + bits % 8,
			.src.stamp = tally.received + 1 - (bits & 64 ? (s8)draw(input, 1) : 0),
			.dst.stamp = tally.sent - (bits & 16 ? (s8)draw(input, 1) : 0),
		};
		u64 acked = tally.acked;

		if (bits & 32) {
			o2ib_tally_send(&tally, &msg);
			continue;
		}
		if (o2ib_tally_receive(&tally, &msg, depth))
			return;
		assert(tally.sent - tally.acked <= o2ib_receive_buffers(depth));
		assert(tally.received == o2ib_carried_position(&msg));
		assert(tally.acked >= acked && tally.acked <= tally.sent);
		assert(tally.bare_received <= O2IB_BARE_WINDOW + 1);
	}
}

void fuzz(struct input *input)
{
	bool honest = draw(input, 1) & 3;

	depth = draw(input, 1) % MAX_DEPTH + 1;
	if (honest)
		fuzz_honest(input);
	else
		fuzz_dishonest(input);
}
