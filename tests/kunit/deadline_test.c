// SPDX-License-Identifier: GPL-2.0
/* What a late or cancelled message costs the others on its connection. */
#include "traffic.h"

/* From A, and left unanswered at B. */
static struct trip *parked(struct kunit *test, enum o2ib_hdr_type type, struct area *pages)
{
	struct trip *trip = rig_trip(test, PARK,
				     area_new(test, PAGES, 0, iov_iter_count(&pages->iter)));
	const struct o2ib_sq *sq;

	area_fill(type == O2IB_HDR_GET ? trip->pages : pages, 3);
	rig_send(test, rig.a, NID_B, type, pages, trip);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->parked)));
	sq = &rig_conn(rig.a)->sq;
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(sq->done) == READ_ONCE(sq->next)));
	return trip;
}

static struct trip *parked_put(struct kunit *test, u32 length)
{
	return parked(test, O2IB_HDR_PUT, area_new(test, PAGES, 0, length));
}

static void answer(struct kunit *test, struct trip *trip)
{
	KUNIT_EXPECT_EQ(test, o2ib_receive(trip->parked, &trip->pages->iter, &trip->received), 0);
}

static void cancel(struct trip *trip)
{
	o2ib_abort(rig.a, NID_B, &trip->sent);
}

static void make_late(struct trip *trip)
{
	struct o2ib_conn *conn = rig_conn(rig.a);
	struct o2ib_attempt *attempt;
	int step;

	guard(mutex)(&conn->lock);
	o2ib_for_each_unfinished(attempt, step, conn)
		if (o2ib_op_of(attempt)->token == &trip->sent)
			rig_make_late(o2ib_op_of(attempt));
	o2ib_lane_watch(o2ib_lane_of(conn), jiffies);
}

static void (*const endings[])(struct trip *) = { cancel, make_late };

static void a_copied_message_ends_alone(struct kunit *test)
{
	struct trip *trip = rig_trip(test, DISCARD, NULL);

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	fake.paused = true;
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trip);
	o2ib_abort(rig.a, NID_B, &trip->reply);
	o2ib_abort(rig.a, NID_PLAYED, &trip->sent);
	KUNIT_EXPECT_EQ(test, atomic_read(&trip->sent.finishes), 0);
	cancel(trip);
	EXPECT_OUTCOME(test, trip->sent, O2IB_SEND_TIMEOUT, 0);
	fake_resume();
	expect_one_connection(test);
}

/* More of them than the depth, so each late answer must give its credit back. */
static void an_unanswered_put_ends_alone(struct kunit *test)
{
	struct trip *trip, *neighbour;
	struct area *source;
	int i;

	rig_start(test, 8, 8);
	neighbour = parked_put(test, 8192);
	for (i = 0; i < 12; i++) {
		source = area_new(test, PAGES, 0, 8192);
		trip = parked(test, O2IB_HDR_PUT, source);
		endings[i % 2](trip);
		EXPECT_OUTCOME(test, trip->sent, O2IB_ANSWER_TIMEOUT, 0);
		area_free(test, source);
		if (i % 4 < 2) {
			answer(test, trip);
			EXPECT_OUTCOME(test, trip->received, O2IB_PEER_FAILED, 0);
		} else {
			o2ib_discard(trip->parked);
		}
	}
	answer(test, neighbour);
	EXPECT_OUTCOME(test, neighbour->sent, O2IB_OK, 8192);
	expect_one_connection(test);
}

static void a_late_short_reply_is_dropped(struct kunit *test)
{
	struct area *sink = area_new(test, PAGES, 0, 4096);
	struct trip *trip;

	o2ib_params.large_messages = 1;
	rig_start(test, 8, 8);
	trip = parked(test, O2IB_HDR_GET, sink);
	cancel(trip);
	EXPECT_OUTCOME(test, trip->reply, O2IB_ANSWER_TIMEOUT, 0);
	answer(test, trip);
	EXPECT_OUTCOME(test, trip->received, O2IB_OK, 4096);
	expect_one_connection(test);
	KUNIT_EXPECT_TRUE(test, area_holds(sink, 3, 0));
}

static struct trip *stuck_in_mid_write(struct kunit *test)
{
	struct trip *trip = rig_trip(test, TAKE, area_new(test, PAGES, 0, 8192));

	rig_start(test, 8, 8);
	fake.hold_writes = true;
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, area_new(test, PAGES, 0, 8192), trip);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(fake.write_held)));
	return trip;
}

static void a_write_that_completes_spares_the_connection(struct kunit *test)
{
	struct trip *trip = stuck_in_mid_write(test);

	/* So that its time of grace lasts, however slow this machine is. */
	rig_stop_watchdog(rig_conn(rig.a));
	cancel(trip);
	KUNIT_EXPECT_EQ(test, atomic_read(&trip->sent.finishes), 0);
	fake.hold_writes = false;
	fake_resume();
	EXPECT_OUTCOME(test, trip->sent, O2IB_SEND_TIMEOUT, 0);
	expect_one_connection(test);
}

static void a_write_that_is_stuck_does_not(struct kunit *test)
{
	struct trip *trip = stuck_in_mid_write(test);

	cancel(trip);
	EXPECT_OUTCOME(test, trip->sent, O2IB_SEND_TIMEOUT, 0);
	KUNIT_EXPECT_TRUE(test, rig_no_conns());
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.closed[O2IB_ABORTED]), 1);
}

static void close_for_a_sink(struct kunit *test, void (*end)(struct trip *))
{
	struct trip *posted[7], *queued[3], *get;
	int i;

	get = parked(test, O2IB_HDR_GET, area_new(test, PAGES, 0, 8192));
	for (i = 0; i < ARRAY_SIZE(posted); i++)
		posted[i] = parked_put(test, 8192);
	for (i = 0; i < ARRAY_SIZE(queued); i++) {
		queued[i] = rig_trip(test, DISCARD, NULL);
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, queued[i]);
	}

	end(get);
	EXPECT_OUTCOME(test, get->reply, O2IB_ANSWER_TIMEOUT, 0);
	KUNIT_EXPECT_EQ(test, get->reply.valid_keys, 0);
	o2ib_discard(get->parked);
	for (i = 0; i < ARRAY_SIZE(posted); i++) {
		EXPECT_OUTCOME(test, posted[i]->sent, O2IB_ABORTED, 0);
		o2ib_discard(posted[i]->parked);
	}
	for (i = 0; i < ARRAY_SIZE(queued); i++) {
		EXPECT_OUTCOME(test, queued[i]->sent, O2IB_OK, 0);
		KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(queued[i]->order)));
		KUNIT_EXPECT_EQ(test, queued[i]->order, queued[0]->order + i);
	}
	o2ib_disconnect(rig.a, NID_B);
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
}

static void an_exposed_sink_closes_but_blames_nobody(struct kunit *test)
{
	rig_start(test, 8, 8);
	close_for_a_sink(test, cancel);
	close_for_a_sink(test, make_late);
}

static void an_orphan_closes_a_silent_connection(struct kunit *test)
{
	struct trip *trip;

	rig_start(test, 8, 8);
	trip = parked_put(test, 8192);
	/* Long enough for the message to count as young when it is cancelled. */
	o2ib_params.timeout = 4;
	cancel(trip);
	KUNIT_EXPECT_TRUE(test, rig_no_conns());
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.closed[O2IB_ANSWER_TIMEOUT]), 1);
	o2ib_discard(trip->parked);
}

static struct kunit_case deadline_cases[] = {
	KUNIT_CASE_SLOW(a_copied_message_ends_alone),
	KUNIT_CASE_SLOW(an_unanswered_put_ends_alone),
	KUNIT_CASE_SLOW(a_late_short_reply_is_dropped),
	KUNIT_CASE_SLOW(a_write_that_completes_spares_the_connection),
	KUNIT_CASE_SLOW(a_write_that_is_stuck_does_not),
	KUNIT_CASE_SLOW(an_exposed_sink_closes_but_blames_nobody),
	KUNIT_CASE_SLOW(an_orphan_closes_a_silent_connection),
	{}
};

RIG_SUITE("o2iblnd_deadline", deadline_cases);
