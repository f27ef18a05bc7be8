// SPDX-License-Identifier: GPL-2.0
/*
 * Two ends, on a schedule that the input picks: no message is refused or finds
 * no buffer, credits are conserved, and at rest each end can send. A peer that
 * sends anything at all cannot push a counter past the depth.
 */
#include "fuzz.h"
#include "proto/credits.h"

#define QUEUE_SIZE	1024

struct note {
	u8 type, credits;
};

struct queue {
	struct note notes[QUEUE_SIZE];
	unsigned int count;
};

struct side {
	struct o2ib_credits credits;
	struct queue incoming;	/* sent to it, and not yet seen */
	struct queue held;	/* seen, and the buffer not yet reposted */
	struct queue due;	/* answers that it has yet to send */
	struct side *other;
};

static void push(struct queue *queue, u8 type, u8 credits)
{
	assert(queue->count < QUEUE_SIZE);
	queue->notes[queue->count++] = (struct note) { type, credits };
}

static struct note pull(struct queue *queue, unsigned int index)
{
	struct note *at = &queue->notes[index], note = *at;

	memmove(at, at + 1, (--queue->count - index) * sizeof(*at));
	return note;
}

static bool send(struct side *side, u8 type)
{
	struct side *other = side->other;

	if (!o2ib_credits_allow(&side->credits, type))
		return false;
	push(&other->incoming, type, o2ib_credits_spend(&side->credits, type));
	assert(other->incoming.count + other->held.count <=
	       2U * side->credits.depth + 2);
	return true;
}

static bool send_due(struct side *side, unsigned int choice)
{
	if (side->due.count)
		assert(send(side, pull(&side->due, choice % side->due.count).type));
	else if (o2ib_credits_overdue(&side->credits))
		assert(send(side, O2IB_NOOP));
	else
		return false;
	return true;
}

static bool receive(struct side *side)
{
	struct note note;

	if (!side->incoming.count)
		return false;
	note = pull(&side->incoming, 0);
	assert(!o2ib_credits_receive(&side->credits, note.type, note.credits));
	if (note.type == O2IB_NOOP)
		o2ib_credits_repost(&side->credits, note.type, false);
	else
		push(&side->held, note.type, 0);
	return true;
}

static bool repost(struct side *side, unsigned int choice)
{
	bool wanted = choice & 1;
	u8 type;

	if (!side->held.count)
		return false;
	type = pull(&side->held, choice / 2 % side->held.count).type;
	o2ib_credits_repost(&side->credits, type, type == O2IB_PUT_REQ && wanted);
	if (type == O2IB_PUT_REQ)
		push(&side->due, wanted ? O2IB_PUT_ACK : O2IB_PUT_NAK, 0);
	else if (type == O2IB_GET_REQ)
		push(&side->due, O2IB_GET_DONE, 0);
	else if (type == O2IB_PUT_ACK)
		push(&side->due, O2IB_PUT_DONE, 0);
	return true;
}

static void check_conserved(const struct side *side)
{
	const struct o2ib_credits *theirs = &side->other->credits;
	unsigned int total = side->credits.send + theirs->held + theirs->owed;

	for (unsigned int i = 0; i < side->incoming.count; i++)
		total += side->incoming.notes[i].credits;
	for (unsigned int i = 0; i < side->other->incoming.count; i++) {
		u8 type = side->other->incoming.notes[i].type;

		total += type == O2IB_IMMEDIATE || type == O2IB_PUT_REQ ||
			 type == O2IB_GET_REQ;
	}
	assert(total == side->credits.depth);
}

static void step(struct side *side, unsigned int action, unsigned int choice)
{
	static const u8 fresh[] = { O2IB_IMMEDIATE, O2IB_PUT_REQ, O2IB_GET_REQ };

	if (action == 0)
		send(side, fresh[choice % ARRAY_SIZE(fresh)]);
	else if (action == 1)
		receive(side);
	else if (action == 2)
		repost(side, choice);
	else
		send_due(side, choice);
	check_conserved(side);
	check_conserved(side->other);
}

static bool settle(struct side *side)
{
	return receive(side) || repost(side, 1) || send_due(side, 0);
}

static void fuzz_honest(struct input *input, struct side *sides)
{
	while (input->left) {
		u8 bits = draw(input, 1);

		step(&sides[bits & 1], bits >> 1 & 3, bits >> 3);
	}
	while (settle(&sides[0]) || settle(&sides[1]))
		;
	for (int i = 0; i < 2; i++) {
		const struct o2ib_credits *credits = &sides[i].credits;

		check_conserved(&sides[i]);
		assert(credits->send && credits->reserved == credits->depth);
		assert(!credits->held && !credits->unanswered);
	}
}

static void fuzz_dishonest(struct input *input, struct o2ib_credits *credits)
{
	while (input->left) {
		u8 bits = draw(input, 1), type = O2IB_NOOP + bits % 8;

		if (bits & 8 && o2ib_credits_allow(credits, O2IB_IMMEDIATE))
			o2ib_credits_spend(credits, O2IB_IMMEDIATE);
		if (o2ib_credits_receive(credits, type, bits & 16 ? draw(input, 1) : 0))
			return;
		if (bits & 32 && (type == O2IB_IMMEDIATE || type == O2IB_GET_REQ))
			o2ib_credits_repost(credits, type, false);
		if (o2ib_credits_overdue(credits))
			o2ib_credits_spend(credits, O2IB_NOOP);
		assert(credits->send <= credits->depth);
		assert(credits->held + credits->owed <= credits->depth);
		assert(credits->unanswered <= credits->depth);
	}
}

void fuzz(struct input *input)
{
	static struct side sides[2];
	bool honest = draw(input, 1) & 3;
	unsigned int depth = draw(input, 1) ?: 1;

	for (int i = 0; i < 2; i++) {
		unsigned int configured = draw(input, 1);

		configured = max(configured, depth);
		o2ib_credits_init(&sides[i].credits, depth,
				  draw(input, 1) % configured, configured);
		sides[i].other = &sides[!i];
		sides[i].incoming.count = 0;
		sides[i].held.count = 0;
		sides[i].due.count = 0;
	}
	if (honest)
		fuzz_honest(input, sides);
	else
		fuzz_dishonest(input, &sides[0].credits);
}
