// SPDX-License-Identifier: GPL-2.0
/* Two sides exchange messages in a seeded random order, and must stay exact. */
#include <linux/prandom.h>

#include "framework.h"
#include "proto/credits.h"

#define RING		1024
#define STEPS		4000
#define TYPES		8
#define INDEX(type)	((type) - O2IB_NOOP)

/* All but @credits is the test's own account of what has happened. */
struct side {
	struct o2ib_credits credits;
	struct {
		u8 type, credits;
	} wire[RING];		/* sent by this side, and not yet processed */
	unsigned int head, tail;
	int on_wire[TYPES];
	int credits_on_wire;
	int held[TYPES];	/* received, and not yet reposted */
	int due[TYPES];		/* answers that this side has yet to send */
	int accepted_puts;	/* acknowledged, PUT_DONE not yet reposted */
	int open_requests;	/* sent, and the answer not yet reposted */
};

static bool send(struct side *side, u8 type)
{
	if (!o2ib_credits_allow(&side->credits, type))
		return false;
	side->wire[side->tail % RING].type = type;
	side->wire[side->tail % RING].credits = o2ib_credits_spend(&side->credits, type);
	side->credits_on_wire += side->wire[side->tail++ % RING].credits;
	side->on_wire[INDEX(type)]++;
	side->open_requests += type == O2IB_PUT_REQ || type == O2IB_GET_REQ;
	return true;
}

static bool receive(struct kunit *test, struct side *side, struct side *from)
{
	u8 type, credits;

	if (from->head == from->tail)
		return false;
	type = from->wire[from->head % RING].type;
	credits = from->wire[from->head++ % RING].credits;
	from->on_wire[INDEX(type)]--;
	from->credits_on_wire -= credits;
	if (o2ib_credits_receive(&side->credits, type, credits))
		KUNIT_FAIL(test, "a lawful message was refused");

	/* As in the transport, a NOOP's buffer goes back at once. */
	if (type == O2IB_NOOP)
		o2ib_credits_repost(&side->credits, type, false);
	else
		side->held[INDEX(type)]++;
	return true;
}

static bool repost(struct side *side, u8 type, bool accept)
{
	if (!side->held[INDEX(type)])
		return false;
	side->held[INDEX(type)]--;
	accept &= type == O2IB_PUT_REQ;
	o2ib_credits_repost(&side->credits, type, accept);

	side->accepted_puts += accept - (type == O2IB_PUT_DONE);
	if (type == O2IB_PUT_REQ)
		side->due[INDEX(accept ? O2IB_PUT_ACK : O2IB_PUT_NAK)]++;
	else if (type == O2IB_GET_REQ || type == O2IB_PUT_ACK)
		side->due[INDEX(type) + 1]++;
	side->open_requests -= type == O2IB_PUT_ACK || type == O2IB_PUT_NAK ||
			       type == O2IB_GET_DONE;
	return true;
}

/* Neither an answer nor a NOOP may ever have to wait. */
static bool send_uncredited(struct kunit *test, struct side *side, u8 type)
{
	if (type == O2IB_NOOP ? !o2ib_credits_overdue(&side->credits) :
				!side->due[INDEX(type)])
		return false;
	side->due[INDEX(type)] -= type != O2IB_NOOP;
	if (!send(side, type))
		KUNIT_FAIL(test, "an uncredited message was held back");
	return true;
}

static int with_peer(const struct side *a, const struct side *b, u8 type)
{
	return a->on_wire[INDEX(type)] + b->held[INDEX(type)];
}

static bool invariants_hold(const struct side *a, const struct side *b, int depth)
{
	int credited = with_peer(a, b, O2IB_IMMEDIATE) +
		       with_peer(a, b, O2IB_PUT_REQ) + with_peer(a, b, O2IB_GET_REQ);
	int buffers = 0, type;

	for (type = O2IB_NOOP; type <= O2IB_GET_DONE; type++)
		buffers += with_peer(a, b, type);

	return a->credits.send + credited + b->accepted_puts + b->credits.owed +
	       b->credits_on_wire == depth &&
	       a->credits.reserved + a->open_requests == depth &&
	       a->on_wire[INDEX(O2IB_NOOP)] <= 2 && buffers <= 2 * depth + 2;
}

/* With @quiet, nothing new is started. False if the step was not possible. */
static bool step(struct kunit *test, struct side *sides, u32 dice, bool quiet)
{
	static const u8 credited[] = { O2IB_IMMEDIATE, O2IB_PUT_REQ, O2IB_GET_REQ };
	struct side *side = &sides[dice & 1], *other = &sides[!(dice & 1)];
	u8 type = O2IB_NOOP + (dice >> 3 & 7);

	switch (dice >> 1 & 3) {
	case 0:
		return receive(test, side, other);
	case 1:
		return repost(side, type, dice & 64);
	case 2:
		return send_uncredited(test, side, type);
	default:
		return !quiet && send(side, credited[type % 3]);
	}
}

static void run_schedule(struct kunit *test, struct side *sides, u64 seed,
			 int depth, int peer_credits, int hiw)
{
	struct rnd_state random;
	bool moved;
	int i;

	memset(sides, 0, 2 * sizeof(*sides));
	o2ib_credits_init(&sides[0].credits, depth, hiw, peer_credits);
	o2ib_credits_init(&sides[1].credits, depth, 0, depth);
	prandom_seed_state(&random, seed);

	for (i = 0; i < STEPS; i++) {
		u32 dice = prandom_u32_state(&random);

		/* On odd seeds, only one side starts messages. */
		step(test, sides, dice, seed & dice & 1);
		if (!invariants_hold(&sides[0], &sides[1], depth) ||
		    !invariants_hold(&sides[1], &sides[0], depth)) {
			KUNIT_FAIL(test, "seed %llu, depth %d, step %d", seed, depth, i);
			return;
		}
	}

	do {
		for (moved = false, i = 0; i < 128; i++)
			moved |= step(test, sides, i, true);
	} while (moved);

	for (i = 0; i < 2; i++) {
		KUNIT_EXPECT_EQ(test, sides[i].credits.reserved, depth);
		KUNIT_EXPECT_EQ(test, sides[i].credits.held, 0);
		KUNIT_EXPECT_EQ(test, sides[i].credits.unanswered, 0);
		KUNIT_EXPECT_EQ(test, sides[i].credits.send + sides[!i].credits.owed, depth);
		KUNIT_EXPECT_GE_MSG(test, sides[i].credits.send, 1, "seed %llu", seed);
	}
}

static void random_schedules(struct kunit *test)
{
	static const int depths[] = { 1, 2, 3, 8, 32, 255 };
	struct side *sides = kunit_kcalloc(test, 2, sizeof(*sides), GFP_KERNEL);
	u64 seed;

	KUNIT_ASSERT_NOT_NULL(test, sides);
	for (seed = 0; seed < 96; seed++)
		run_schedule(test, sides, seed, depths[seed / 2 % ARRAY_SIZE(depths)],
			     255, 127 + seed * 4 % 128);
}

static void the_threshold_follows_the_agreed_depth(struct kunit *test)
{
	struct o2ib_credits credits;

	o2ib_credits_init(&credits, 8, 64, 128);
	KUNIT_EXPECT_EQ(test, credits.high_water, 4);
	o2ib_credits_init(&credits, 8, 127, 128);
	KUNIT_EXPECT_EQ(test, credits.high_water, 7);
}

static void a_peer_is_held_to_its_credits(struct kunit *test)
{
	struct o2ib_credits credits;
	int i;

	o2ib_credits_init(&credits, 2, 0, 8);
	KUNIT_EXPECT_EQ(test, o2ib_credits_receive(&credits, O2IB_NOOP, 1), O2IB_BAD_CREDITS);
	for (i = 0; i < 2; i++)
		KUNIT_EXPECT_EQ(test, o2ib_credits_receive(&credits, O2IB_GET_REQ, 0), O2IB_OK);
	KUNIT_EXPECT_EQ(test, o2ib_credits_receive(&credits, O2IB_IMMEDIATE, 0),
			O2IB_BAD_OVERSPEND);

	/* With its credit back it may send again, but not a third request. */
	o2ib_credits_repost(&credits, O2IB_GET_REQ, false);
	KUNIT_EXPECT_EQ(test, o2ib_credits_spend(&credits, O2IB_NOOP), 1);
	KUNIT_EXPECT_EQ(test, o2ib_credits_receive(&credits, O2IB_PUT_REQ, 0),
			O2IB_BAD_OVERSPEND);
	KUNIT_EXPECT_EQ(test, o2ib_credits_receive(&credits, O2IB_IMMEDIATE, 0), O2IB_OK);
}

static struct kunit_case credits_cases[] = {
	KUNIT_CASE_SLOW(random_schedules),
	KUNIT_CASE(the_threshold_follows_the_agreed_depth),
	KUNIT_CASE(a_peer_is_held_to_its_credits),
	{}
};

static struct kunit_suite credits_suite = {
	.name = "o2iblnd_credits",
	.test_cases = credits_cases,
};

kunit_test_suite(credits_suite);
