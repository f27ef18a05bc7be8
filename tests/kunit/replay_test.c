// SPDX-License-Identifier: GPL-2.0
/* Connections that break, between two interfaces that have agreed on replay. */
#include "traffic.h"

#define DEPTH	8
#define BULK	9000

struct kind {
	enum o2ib_hdr_type type;
	u32 length;
	enum manner manner;
};

static const struct kind small = { O2IB_HDR_PUT, 100, TAKE };
static const struct kind put = { O2IB_HDR_PUT, BULK, TAKE };
static const struct kind get = { O2IB_HDR_GET, BULK, TAKE };
static const struct kind parked_put = { O2IB_HDR_PUT, BULK, PARK };
static const struct kind parked_get = { O2IB_HDR_GET, BULK, PARK };

struct journey {
	const struct kind *kind;
	struct area *pages;	/* the sender's */
	struct trip *trip;
};

static void start(struct kunit *test, bool other_extensions)
{
	o2ib_params.replay = 1;
	o2ib_params.replay_window = 60;
	o2ib_params.pack_messages = other_extensions;
	o2ib_params.large_messages = other_extensions;
	o2ib_params.remote_invalidate = other_extensions;
	rig_start(test, DEPTH, DEPTH);
	rig_check_traffic(test);
}

static struct journey set_out(struct kunit *test, struct o2ib_ni *from, const struct kind *kind)
{
	struct journey journey = {
		kind, area_new(test, PAGES, 1, kind->length),
		rig_trip(test, kind->manner, area_new(test, PAGES, 2, kind->length)),
	};

	area_fill(kind->type == O2IB_HDR_GET ? journey.trip->pages : journey.pages, 5);
	rig_send(test, from, from == rig.a ? NID_B : NID_A, kind->type, journey.pages,
		 journey.trip);
	return journey;
}

static struct journey park(struct kunit *test, const struct kind *kind)
{
	struct journey journey = set_out(test, rig.a, kind);

	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(journey.trip->parked)));
	return journey;
}

static void unpark(struct kunit *test, struct trip *trip)
{
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->parked)));
	KUNIT_EXPECT_EQ(test, o2ib_receive(trip->parked, &trip->pages->iter, &trip->received), 0);
}

static struct outcome *senders_outcome(const struct journey *journey)
{
	return journey->kind->type == O2IB_HDR_GET ? &journey->trip->reply : &journey->trip->sent;
}

/* It ends just as it would have with no break. */
static void expect_arrival(struct kunit *test, struct journey journey)
{
	bool is_get = journey.kind->type == O2IB_HDR_GET;
	u32 length = journey.kind->length;
	struct trip *trip = journey.trip;

	if (trip->manner == PARK)
		unpark(test, trip);
	if (trip->manner == DISCARD) {
		EXPECT_OUTCOME(test, *senders_outcome(&journey), is_get ? O2IB_NO_MATCH : O2IB_OK, 0);
	} else {
		EXPECT_OUTCOME(test, *senders_outcome(&journey), O2IB_OK, length);
		EXPECT_OUTCOME(test, trip->received, O2IB_OK, length);
		KUNIT_EXPECT_TRUE(test, area_holds(is_get ? journey.pages : trip->pages, 5, length));
	}
	area_free(test, journey.pages);
	area_free(test, trip->pages);
}

/* The last is one more message, which any duplicate would come ahead of. */
static void expect_deliveries(struct kunit *test, int count)
{
	expect_arrival(test, set_out(test, rig.a, &small));
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.deliveries), count + 1);
}

static u64 both_count(enum o2ib_stat stat)
{
	return o2ib_ni_stat(rig.a, stat) + o2ib_ni_stat(rig.b, stat);
}

/* Every connection that @ni has now. */
static void cut(struct o2ib_ni *ni, enum o2ib_reason reason)
{
	struct o2ib_peer *peer = o2ib_peer_find_and_lock(ni, ni == rig.a ? NID_B : NID_A);
	struct o2ib_lane *lane;

	list_for_each_entry(lane, &peer->lanes, entry)
		o2ib_conn_close(&lane->conn, reason);
	o2ib_peer_unlock(peer);
}

/* Every connect fails until mend(). */
static void cut_for_long(struct kunit *test)
{
	WRITE_ONCE(fake.qp_error, -EIO);
	cut(rig.a, O2IB_BROKEN);
	KUNIT_ASSERT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_BROKEN]) &&
					   atomic_read(&rig.closed[O2IB_DISCONNECTED])));
}

static void mend(void)
{
	WRITE_ONCE(fake.qp_error, 0);
}

/* Returns how many it sent: one for each work request that the transfer took, and one more. */
static int break_at_each_step(struct kunit *test, const struct kind *kind, enum fake_break how)
{
	int step = 0;

	do {
		fake_break_at(++step, how, 0);
		expect_arrival(test, set_out(test, rig.a, kind));
	} while (!fake_break_at(0, how, 0));
	KUNIT_EXPECT_GT(test, step, 1);
	return step;
}

static void break_each_kind(struct kunit *test, const struct kind *kinds, int count)
{
	int sent = atomic_read(&rig.deliveries), how;

	for (; count--; kinds++)
		for (how = 0; how < FAKE_BREAKS; how++)
			sent += break_at_each_step(test, kinds, how);
	expect_deliveries(test, sent);
	KUNIT_EXPECT_GT(test, both_count(O2IB_STAT_REPLAYED), 0);
	KUNIT_EXPECT_EQ(test, both_count(O2IB_STAT_WINDOWS_EXPIRED), 0);
}

static void each_step_of_each_kind(struct kunit *test)
{
	const struct kind kinds[] = {
		small, put, get, parked_put, parked_get,
		{ O2IB_HDR_PUT, BULK, DISCARD }, { O2IB_HDR_GET, BULK, DISCARD },
	};

	start(test, false);
	break_each_kind(test, kinds, ARRAY_SIZE(kinds));
}

static void each_step_with_the_other_extensions(struct kunit *test)
{
	const struct kind kinds[] = {
		{ O2IB_HDR_PUT, O2IB_MAX_SHORT_GET, TAKE }, { O2IB_HDR_GET, 4096, TAKE }, put, get,
	};

	o2ib_params.shared_receive = 1;
	start(test, true);
	break_each_kind(test, kinds, ARRAY_SIZE(kinds));
}

static void each_step_on_iwarp(struct kunit *test)
{
	const struct kind kinds[] = { small, put };

	fake.iwarp = true;
	start(test, true);
	break_each_kind(test, kinds, ARRAY_SIZE(kinds));
}

/* Returns how many were left of the last plan. */
static int repeat_send(int send)
{
	int left;

	guard(mutex)(&fake_lock);
	left = fake.repeat_send;
	fake.repeat_send = send;
	return left;
}

static void repeat_each_send(struct kunit *test, bool other_extensions)
{
	const struct kind *kinds[] = { &small, &put, &get };
	int sent, step, i;

	start(test, other_extensions);
	sent = atomic_read(&rig.deliveries);
	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		step = 0;
		do {
			repeat_send(++step);
			expect_arrival(test, set_out(test, rig.a, kinds[i]));
		} while (!repeat_send(0));
		KUNIT_EXPECT_GT(test, step, 1);
		sent += step;
	}
	expect_deliveries(test, sent);
	KUNIT_EXPECT_GT(test, atomic_read(&rig.closed[O2IB_OUT_OF_SEQUENCE]), 0);
}

static void a_send_that_arrives_twice_is_delivered_once(struct kunit *test)
{
	repeat_each_send(test, false);
}

static void and_once_with_the_other_extensions(struct kunit *test)
{
	o2ib_params.shared_receive = 1;
	repeat_each_send(test, true);
}

static void an_empty_send_fails_no_message(struct kunit *test)
{
	fake.repeat_is_empty = true;
	repeat_each_send(test, false);
}

static void each_step_of_the_replay_itself(struct kunit *test)
{
	const struct kind *kinds[] = { &small, &put, &small, &get, &parked_put, &small };
	struct journey journeys[ARRAY_SIZE(kinds)];
	int sent, step = 0, i;

	start(test, true);
	sent = atomic_read(&rig.deliveries);
	do {
		step++;
		fake.paused = true;
		for (i = 0; i < ARRAY_SIZE(kinds); i++)
			journeys[i] = set_out(test, i < 5 ? rig.a : rig.b, kinds[i]);
		fake_break_at(4, FAKE_BREAK_AFTER, step);
		fake_resume();
		for (i = 0; i < ARRAY_SIZE(kinds); i++)
			expect_arrival(test, journeys[i]);
		for (i = 1; i < 5; i++)
			KUNIT_EXPECT_LT(test, journeys[i - 1].trip->order, journeys[i].trip->order);
		sent += ARRAY_SIZE(kinds);
	} while (!fake_break_at(0, 0, 0));
	KUNIT_EXPECT_GT(test, step, 10);
	expect_deliveries(test, sent);
}

/* No earlier break has opened a window, and the first steps are the two HELLOs. */
static void each_step_of_a_first_connection(struct kunit *test)
{
	int step = 0;

	start(test, true);
	do {
		o2ib_disconnect(rig.a, NID_B);
		o2ib_disconnect(rig.b, NID_A);
		KUNIT_ASSERT_TRUE(test, rig_no_conns());
		fake_break_at(++step, FAKE_BREAK_BEFORE, 0);
		expect_arrival(test, set_out(test, rig.a, &small));
	} while (!fake_break_at(0, 0, 0));
	KUNIT_EXPECT_GT(test, step, 3);
	expect_deliveries(test, step + 1);
}

static void a_flood_outlives_repeated_breaks(struct kunit *test)
{
	o2ib_params.tunables.conns_per_peer = 2;
	start(test, true);
	fake_break_at(25, FAKE_BREAK_UNHEARD, 40);
	saturate(test, BULK);
	KUNIT_EXPECT_EQ(test, fake_break_at(0, 0, 0), 0);
	expect_deliveries(test, FLOOD + 1);
}

/* They completed, so A has reported them as sent, and may have reused their pages. */
static void packed_copies_are_sent_again_in_order(struct kunit *test)
{
	struct journey journeys[DEPTH - 2];
	int i;

	start(test, true);
	/* After the bulk data that start() moved, these would not be gathered. */
	scoped_guard(mutex, &rig_conn(rig.a)->lock)
		rig_conn(rig.a)->sq.bulk_trail = 0;
	WRITE_ONCE(fake.swallows, true);
	fake.paused = true;
	for (i = 0; i < ARRAY_SIZE(journeys); i++)
		journeys[i] = set_out(test, rig.a, &small);
	fake_resume();
	for (i = 0; i < ARRAY_SIZE(journeys); i++) {
		EXPECT_OUTCOME(test, journeys[i].trip->sent, O2IB_OK, small.length);
		area_fill(journeys[i].pages, 9);
	}
	KUNIT_EXPECT_GT(test, o2ib_ni_stat(rig.a, O2IB_STAT_PACKED), 0);

	cut_for_long(test);
	WRITE_ONCE(fake.swallows, false);
	mend();
	for (i = 0; i < ARRAY_SIZE(journeys); i++) {
		expect_arrival(test, journeys[i]);
		KUNIT_EXPECT_EQ(test, journeys[i].trip->order, i + 2);
	}
}

static void parked_deliveries_may_be_answered_at_any_time(struct kunit *test)
{
	struct journey during[2], after[2];
	int i;

	start(test, false);
	for (i = 0; i < 2; i++) {
		during[i] = park(test, i ? &parked_get : &parked_put);
		after[i] = park(test, i ? &parked_get : &parked_put);
	}
	cut_for_long(test);
	for (i = 0; i < 2; i++) {
		unpark(test, during[i].trip);
		during[i].trip->manner = TAKE;
	}
	mend();
	for (i = 0; i < 2; i++)
		expect_arrival(test, during[i]);
	cut(rig.b, O2IB_BROKEN);
	expect_deliveries(test, 5);
	for (i = 0; i < 2; i++)
		expect_arrival(test, after[i]);
}

static void order_outlasts_an_upcall_that_blocks(struct kunit *test)
{
	struct journey blocked, second, third;

	start(test, false);
	blocked = set_out(test, rig.a, &(struct kind) { O2IB_HDR_PUT, 100, BLOCK });
	second = set_out(test, rig.a, &small);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(rig_conn(rig.b)->rq.nr_arrivals) == 1 &&
					   READ_ONCE(blocked.trip->order)));
	cut(rig.a, O2IB_BROKEN);
	third = set_out(test, rig.a, &small);
	EXPECT_OUTCOME(test, third.trip->sent, O2IB_OK, small.length);
	msleep(200);
	KUNIT_EXPECT_EQ(test, READ_ONCE(third.trip->order), 0);

	complete_all(&rig.unblock);
	expect_arrival(test, third);
	KUNIT_EXPECT_EQ(test, second.trip->order + 1, third.trip->order);
}

static void a_half_open_connection_is_fenced(struct kunit *test)
{
	struct journey journey;

	start(test, false);
	journey = park(test, &parked_get);
	fake.lose_disconnects = true;
	cut(rig.b, O2IB_BROKEN);
	expect_arrival(test, journey);
	expect_deliveries(test, 2);
}

static void cancelling_one_transfer_fails_no_other(struct kunit *test)
{
	struct journey cancelled, others[2];

	start(test, false);
	others[0] = park(test, &parked_put);
	cancelled = park(test, &parked_get);
	others[1] = park(test, &parked_get);
	o2ib_abort(rig.a, NID_B, &cancelled.trip->sent);
	KUNIT_ASSERT_TRUE(test, finished(cancelled.trip->reply));
	KUNIT_EXPECT_EQ(test, cancelled.trip->reply.result.error, -ETIMEDOUT);
	expect_arrival(test, others[0]);
	expect_arrival(test, others[1]);

	/* B has been told, and does not wait for the rest of it. */
	unpark(test, cancelled.trip);
	EXPECT_OUTCOME(test, cancelled.trip->received, O2IB_DISCONNECTED, 0);
	KUNIT_EXPECT_TRUE(test, area_holds(cancelled.pages, 5, 0));
}

static void a_message_that_failed_is_not_sent_again(struct kunit *test)
{
	struct journey posted, held;

	start(test, false);
	WRITE_ONCE(fake.swallows, true);
	fake.paused = true;
	posted = set_out(test, rig.a, &small);
	o2ib_abort(rig.a, NID_B, &posted.trip->sent);
	EXPECT_OUTCOME(test, posted.trip->sent, O2IB_SEND_TIMEOUT, 0);
	held = set_out(test, rig.a, &put);
	fake_resume();
	fake_finish_requests();

	cut_for_long(test);
	o2ib_abort(rig.a, NID_B, &held.trip->sent);
	EXPECT_OUTCOME(test, held.trip->sent, O2IB_BROKEN, 0);
	WRITE_ONCE(fake.swallows, false);
	mend();
	expect_deliveries(test, 1);
}

static void expect_failure(struct kunit *test, struct journey journey, enum o2ib_reason reason)
{
	EXPECT_OUTCOME(test, *senders_outcome(&journey), reason, 0);
	o2ib_discard(journey.trip->parked);
}

static void the_window_closes(struct kunit *test)
{
	struct journey journey;

	start(test, false);
	o2ib_params.replay_window = 1;
	journey = park(test, &parked_put);
	cut_for_long(test);
	expect_failure(test, journey, O2IB_NOT_RESUMED);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_WINDOWS_EXPIRED), 1);

	mend();
	journey = park(test, &parked_get);
	fake.a_lacks_carrier = true;
	WRITE_ONCE(fake.qp_error, -EIO);
	cut(rig.a, O2IB_BROKEN);
	expect_failure(test, journey, O2IB_LINK_STAYED_DOWN);
}

static bool has_no_other_way(struct o2ib_ni *ni, void *token)
{
	return token != READ_ONCE(rig.impatient);
}

static void a_message_with_another_way_does_not_wait(struct kunit *test)
{
	struct journey patient, impatient;

	start(test, false);
	o2ib_ni_filter_replay(rig.a, has_no_other_way);
	patient = park(test, &parked_put);
	impatient = park(test, &parked_put);
	WRITE_ONCE(rig.impatient, &impatient.trip->sent);
	cut_for_long(test);
	EXPECT_OUTCOME(test, impatient.trip->sent, O2IB_BROKEN, 0);
	unpark(test, impatient.trip);
	mend();
	expect_arrival(test, patient);
	EXPECT_OUTCOME(test, impatient.trip->received, O2IB_DISCONNECTED, 0);
}

static bool never_waits(struct o2ib_ni *ni, void *token)
{
	return false;
}

/* A GET that is cancelled closes the connection, while a PUT waits there for a credit. */
static void cancel_ahead_of_a_queue(struct kunit *test)
{
	struct journey parked[DEPTH], queued;
	int i;

	for (i = 0; i < DEPTH; i++)
		parked[i] = park(test, &parked_get);
	queued = set_out(test, rig.a, &put);
	scoped_guard(mutex, &rig_conn(rig.a)->lock)
		KUNIT_EXPECT_EQ(test, rig_conn(rig.a)->queued[O2IB_STEP_CREDIT], 1);
	o2ib_abort(rig.a, NID_B, &parked[0].trip->sent);
	expect_arrival(test, queued);
	for (i = 0; i < DEPTH; i++)
		o2ib_discard(parked[i].trip->parked);
}

static void cancelling_sends_no_other_another_way(struct kunit *test)
{
	start(test, false);
	o2ib_ni_filter_replay(rig.a, never_waits);
	cancel_ahead_of_a_queue(test);
}

/* Records of closed connections that exceed max_conns leave no room for a ledger. */
static void cancelling_spares_the_queue_without_a_ledger(struct kunit *test)
{
	start(test, false);
	atomic_add(o2ib_params.max_conns, &o2ib_objects.conn_records);
	cancel_ahead_of_a_queue(test);
	atomic_sub(o2ib_params.max_conns, &o2ib_objects.conn_records);
}

static void a_peer_that_restarted_is_a_stranger(struct kunit *test)
{
	struct journey journey;
	struct o2ib_why why;

	start(test, false);
	journey = park(test, &parked_put);
	cut_for_long(test);
	o2ib_ni_destroy(rig.b);
	rig.b = rig_try_ni("b", DEPTH, &why);
	KUNIT_ASSERT_FALSE(test, IS_ERR(rig.b));
	mend();
	expect_failure(test, journey, O2IB_PEER_RESTARTED);
	expect_deliveries(test, 2);
}

static void an_operator_or_a_protocol_error_ends_the_session(struct kunit *test)
{
	struct journey journey;

	start(test, false);
	journey = park(test, &parked_put);
	o2ib_disconnect(rig.a, NID_B);
	expect_failure(test, journey, O2IB_OPERATOR);

	journey = park(test, &parked_put);
	o2ib_disconnect(rig.b, NID_A);
	KUNIT_ASSERT_TRUE(test, finished(journey.trip->sent));
	KUNIT_EXPECT_NE(test, journey.trip->sent.result.error, 0);
	o2ib_discard(journey.trip->parked);

	journey = park(test, &parked_put);
	cut(rig.b, O2IB_BAD_COOKIE);
	expect_failure(test, journey, O2IB_DISCONNECTED);
	expect_deliveries(test, 4);
}

/* B has a copy that A has not acknowledged, so without a BYE it would dial again. */
static void disconnect_on_a_slow_device(struct kunit *test, bool receipt_is_posted)
{
	struct o2ib_lane *peers_lane;
	struct o2ib_conn *conn;

	start(test, false);
	conn = rig_conn(rig.a);
	peers_lane = o2ib_lane_of(rig_conn(rig.b));
	rig_stop_watchdog(conn);
	expect_arrival(test, set_out(test, rig.b, &small));
	fake_finish_requests();
	flush_work(&o2ib_lane_of(conn)->worker);

	kref_get(&peers_lane->ref);
	scoped_guard(mutex, &conn->lock) {
		WRITE_ONCE(fake.paused, true);
		WRITE_ONCE(fake.resuming_cq, conn->cq);
		conn->keepalive_due = receipt_is_posted;
		o2ib_conn_push(conn, false);
	}
	o2ib_disconnect(rig.a, NID_B);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_DISCONNECTED])));
	KUNIT_EXPECT_TRUE(test, peers_lane->conn.replay.peer_left);
	o2ib_lane_put(peers_lane);
	fake_resume();
	KUNIT_EXPECT_TRUE(test, eventually(rig_no_conns()));
}

static void a_bye_leaves_ahead_of_the_disconnect(struct kunit *test)
{
	disconnect_on_a_slow_device(test, false);
}

static void a_bye_follows_a_receipt_that_has_not_left(struct kunit *test)
{
	disconnect_on_a_slow_device(test, true);
}

static void a_false_count_ends_the_session(struct kunit *test)
{
	struct o2ib_ledger *ledger;
	struct journey journey;
	struct o2ib_peer *peer;

	start(test, false);
	journey = park(test, &parked_put);
	cut_for_long(test);
	peer = o2ib_peer_find_and_lock(rig.b, NID_A);
	list_for_each_entry(ledger, &peer->ledgers, entry)
		ledger->tally.received += 100;
	o2ib_peer_unlock(peer);
	mend();
	expect_failure(test, journey, O2IB_BAD_COUNT);
	expect_deliveries(test, 2);
}

static void a_peer_that_has_switched_it_off_is_not_waited_for(struct kunit *test)
{
	struct journey journey;

	start(test, false);
	journey = park(test, &parked_put);
	cut_for_long(test);
	o2ib_params.replay = 0;
	mend();
	expect_failure(test, journey, O2IB_BROKEN);
	expect_deliveries(test, 2);
}

static void a_message_that_breaks_every_connection_fails(struct kunit *test)
{
	struct journey journey;

	start(test, false);
	WRITE_ONCE(fake.refuses_writes, true);
	journey = set_out(test, rig.a, &put);
	EXPECT_OUTCOME(test, journey.trip->sent, O2IB_PEER_QP_ERROR, 0);
	KUNIT_EXPECT_TRUE(test, finished(journey.trip->received));
	expect_deliveries(test, 2);
}

static void a_device_that_always_repeats_ends_the_session(struct kunit *test)
{
	struct journey journey;
	struct outcome *sent;
	u64 replayed;
	int cuts;

	start(test, false);
	journey = park(test, &parked_put);
	sent = &journey.trip->sent;
	for (cuts = 0; cuts < 20 && !atomic_read(&sent->finishes); cuts++) {
		replayed = both_count(O2IB_STAT_REPLAYED);
		cut(rig.a, O2IB_OUT_OF_SEQUENCE);
		KUNIT_ASSERT_TRUE(test, eventually(atomic_read(&sent->finishes) ||
						   both_count(O2IB_STAT_REPLAYED) > replayed));
		msleep(200);
	}
	EXPECT_OUTCOME(test, *sent, O2IB_OUT_OF_SEQUENCE, 0);
	o2ib_discard(journey.trip->parked);
}

/* The window extends no deadline, and B does not wait for its own. */
static void a_request_that_is_late_is_withdrawn(struct kunit *test)
{
	struct journey journey;

	start(test, false);
	o2ib_params.timeout = 2;
	journey = park(test, &parked_put);
	o2ib_params.timeout = 60;
	cut_for_long(test);
	unpark(test, journey.trip);
	EXPECT_OUTCOME(test, journey.trip->sent, O2IB_NOT_RESUMED, 0);
	KUNIT_EXPECT_EQ(test, both_count(O2IB_STAT_WINDOWS_EXPIRED), 0);
	mend();
	EXPECT_OUTCOME(test, journey.trip->received, O2IB_DISCONNECTED, 0);
}

static void a_hung_queue_pair_is_replaced_in_time(struct kunit *test)
{
	struct journey journey;

	fake.device.ops.driver_id = RDMA_DRIVER_RXE;
	start(test, false);
	o2ib_params.timeout = 12;
	fake.paused = true;
	journey = set_out(test, rig.a, &put);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_SEND_TIMEOUT])));
	fake_resume();
	expect_arrival(test, journey);
}

static void an_idle_session_keeps_no_copies(struct kunit *test)
{
	struct o2ib_conn *conn;
	u64 sent;

	start(test, false);
	conn = rig_conn(rig.a);
	expect_arrival(test, set_out(test, rig.a, &small));
	sent = READ_ONCE(conn->replay.tally.sent);
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(conn->replay.tally.acked) >= sent));
	guard(mutex)(&conn->lock);
	KUNIT_EXPECT_TRUE(test, list_empty(&conn->sq.kept_buffers));
}

static void copies_do_not_starve_a_connection_of_buffers(struct kunit *test)
{
	struct journey journeys[4];
	int i;

	start(test, false);
	for (i = 0; i < 2; i++) {
		struct o2ib_conn *conn = rig_conn(i ? rig.a : rig.b);

		scoped_guard(mutex, &conn->lock)
			o2ib_conn_trim(conn);
	}
	fake.out_of_memory = true;
	for (i = 0; i < ARRAY_SIZE(journeys); i++)
		journeys[i] = set_out(test, i % 2 ? rig.a : rig.b, &small);
	for (i = 0; i < ARRAY_SIZE(journeys); i++)
		expect_arrival(test, journeys[i]);
}

/* B has nothing to send, so by itself it would acknowledge only when that is due. */
static void short_of_buffers_it_asks_for_an_acknowledgement(struct kunit *test)
{
	struct journey journeys[3];
	struct o2ib_conn *conn;
	int i;

	start(test, false);
	conn = rig_conn(rig.a);
	KUNIT_ASSERT_TRUE(test, eventually(list_empty_careful(&conn->sq.kept_buffers) &&
					   list_empty_careful(&conn->sq.busy_buffers)));
	rig_stop_watchdog(rig_conn(rig.b));
	scoped_guard(mutex, &conn->lock)
		o2ib_conn_trim(conn);
	fake.out_of_memory = true;
	for (i = 0; i < ARRAY_SIZE(journeys); i++)
		journeys[i] = set_out(test, rig.a, &small);
	for (i = 0; i < ARRAY_SIZE(journeys); i++)
		expect_arrival(test, journeys[i]);
}

#ifdef O2IB_HAVE_DISABLE_WORK
/* Other teardowns have every turn, and never end. */
static void resuming_waits_for_no_other_teardown(struct kunit *test)
{
	int turns = num_online_cpus();

	o2ib_params.tunables.conns_per_peer = turns + 1;
	start(test, false);
	KUNIT_ASSERT_TRUE(test, eventually(o2ib_ni_stat(rig.b, O2IB_STAT_ESTABLISHED) == turns + 1));
	/* Until all that was sent has been acknowledged. */
	msleep(1500);
	fake.hold_qp_destroy = true;
	disable_delayed_work_sync(rig_pace_review);
	cut(rig.a, O2IB_DEVICE_CHANGED);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&fake.held_destroys) >= turns));
	expect_deliveries(test, 1);
	enable_delayed_work(rig_pace_review);
}
#else
static void resuming_waits_for_no_other_teardown(struct kunit *test)
{
	kunit_skip(test, "this kernel cannot disable a work item");
}
#endif

static struct kunit_case replay_cases[] = {
	KUNIT_CASE_SLOW(each_step_of_each_kind),
	KUNIT_CASE_SLOW(each_step_with_the_other_extensions),
	KUNIT_CASE_SLOW(each_step_on_iwarp),
	KUNIT_CASE_SLOW(a_send_that_arrives_twice_is_delivered_once),
	KUNIT_CASE_SLOW(and_once_with_the_other_extensions),
	KUNIT_CASE_SLOW(an_empty_send_fails_no_message),
	KUNIT_CASE_SLOW(each_step_of_the_replay_itself),
	KUNIT_CASE_SLOW(each_step_of_a_first_connection),
	KUNIT_CASE_SLOW(a_flood_outlives_repeated_breaks),
	KUNIT_CASE_SLOW(packed_copies_are_sent_again_in_order),
	KUNIT_CASE_SLOW(parked_deliveries_may_be_answered_at_any_time),
	KUNIT_CASE_SLOW(order_outlasts_an_upcall_that_blocks),
	KUNIT_CASE_SLOW(a_half_open_connection_is_fenced),
	KUNIT_CASE_SLOW(cancelling_one_transfer_fails_no_other),
	KUNIT_CASE_SLOW(a_message_that_failed_is_not_sent_again),
	KUNIT_CASE_SLOW(the_window_closes),
	KUNIT_CASE_SLOW(a_message_with_another_way_does_not_wait),
	KUNIT_CASE_SLOW(cancelling_sends_no_other_another_way),
	KUNIT_CASE_SLOW(cancelling_spares_the_queue_without_a_ledger),
	KUNIT_CASE_SLOW(a_peer_that_restarted_is_a_stranger),
	KUNIT_CASE_SLOW(an_operator_or_a_protocol_error_ends_the_session),
	KUNIT_CASE_SLOW(a_bye_leaves_ahead_of_the_disconnect),
	KUNIT_CASE_SLOW(a_bye_follows_a_receipt_that_has_not_left),
	KUNIT_CASE_SLOW(a_false_count_ends_the_session),
	KUNIT_CASE_SLOW(a_peer_that_has_switched_it_off_is_not_waited_for),
	KUNIT_CASE_SLOW(a_message_that_breaks_every_connection_fails),
	KUNIT_CASE_SLOW(a_device_that_always_repeats_ends_the_session),
	KUNIT_CASE_SLOW(a_request_that_is_late_is_withdrawn),
	KUNIT_CASE_SLOW(a_hung_queue_pair_is_replaced_in_time),
	KUNIT_CASE_SLOW(an_idle_session_keeps_no_copies),
	KUNIT_CASE_SLOW(copies_do_not_starve_a_connection_of_buffers),
	KUNIT_CASE_SLOW(short_of_buffers_it_asks_for_an_acknowledgement),
	KUNIT_CASE_SLOW(resuming_waits_for_no_other_teardown),
	{}
};

RIG_SUITE("o2iblnd_replay", replay_cases);
