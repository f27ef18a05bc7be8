// SPDX-License-Identifier: GPL-2.0
/* The promises of lnd.h: late answers, blocking upcalls, deadlines and blame. */
#include "traffic.h"

static struct trip *parked_put(struct kunit *test, u32 length)
{
	struct trip *trip = rig_trip(test, PARK, area_new(test, PAGES, 0, length));
	struct area *source = area_new(test, PAGES, 0, length);

	area_fill(source, 3);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, source, trip);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->parked)));
	return trip;
}

static int answer(struct trip *trip)
{
	return o2ib_receive(trip->parked, &trip->pages->iter, &trip->received);
}

static void a_delivery_outlives_everything(struct kunit *test)
{
	struct trip *in_time, *small, *large, *last, *dropped;

	rig_start(test, 8, 8);
	in_time = parked_put(test, 8192);
	small = parked_put(test, 100);
	large = parked_put(test, 8192);
	last = parked_put(test, 100);
	dropped = parked_put(test, 8192);

	KUNIT_EXPECT_EQ(test, answer(in_time), 0);
	EXPECT_OUTCOME(test, in_time->received, O2IB_OK, 8192);

	o2ib_disconnect(rig.b, O2IB_NID_ANY);
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
	KUNIT_EXPECT_EQ(test, atomic_read(&fake.objects), 2);
	EXPECT_OUTCOME(test, large->sent, O2IB_DISCONNECTED, 0);
	KUNIT_EXPECT_EQ(test, answer(small), 0);
	EXPECT_OUTCOME(test, small->received, O2IB_OK, 100);
	KUNIT_EXPECT_TRUE(test, area_holds(small->pages, 3, 100));
	KUNIT_EXPECT_EQ(test, answer(large), 0);
	EXPECT_OUTCOME(test, large->received, O2IB_OPERATOR, 0);

	o2ib_ni_destroy(rig.b);
	rig.b = NULL;
	KUNIT_EXPECT_EQ(test, answer(last), -ESHUTDOWN);
	o2ib_discard(dropped->parked);
	KUNIT_EXPECT_EQ(test, atomic_read(&last->received.finishes), 0);
}

/* What B then owes is below its high water, and is all that A could spend. */
static void parked_messages_strand_no_credit(struct kunit *test)
{
	struct trip *parked[5], *trip;
	int i;

	rig_start(test, 8, 8);
	for (i = 0; i < ARRAY_SIZE(parked); i++)
		parked[i] = parked_put(test, 100);
	for (i = 0; i < 4; i++) {
		trip = rig_trip(test, DISCARD, NULL);
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trip);
		EXPECT_OUTCOME(test, trip->sent, O2IB_OK, 0);
	}
	for (i = 0; i < ARRAY_SIZE(parked); i++)
		o2ib_discard(parked[i]->parked);
}

#ifdef O2IB_HAVE_DISABLE_WORK
/* A's connection then moves only when the test calls its watchdog. */
static struct o2ib_conn *hold_worker_and_watchdog(void)
{
	struct o2ib_conn *conn = rig_conn(rig.a);

	kref_get(&o2ib_lane_of(conn)->ref);
	disable_delayed_work_sync(&o2ib_lane_of(conn)->watchdog);
	if (disable_work_sync(&o2ib_lane_of(conn)->worker))
		o2ib_lane_put(o2ib_lane_of(conn));
	return conn;
}

static void release_worker_and_watchdog(struct o2ib_conn *conn)
{
	enable_work(&o2ib_lane_of(conn)->worker);
	enable_delayed_work(&o2ib_lane_of(conn)->watchdog);
	if (o2ib_conn_is_up(conn))
		queue_delayed_work(o2ib_deadline_wq, &o2ib_lane_of(conn)->watchdog, 0);
	o2ib_lane_put(o2ib_lane_of(conn));
}

static void a_late_start_spares_the_connection(struct kunit *test)
{
	struct trip *late = rig_trip(test, DISCARD, NULL), *parked[8];
	struct o2ib_conn *conn;
	struct o2ib_op *op;
	int i;

	rig_start(test, 8, 8);
	for (i = 0; i < ARRAY_SIZE(parked); i++) {
		parked[i] = parked_put(test, 1);
		EXPECT_OUTCOME(test, parked[i]->sent, O2IB_OK, 1);
	}
	conn = hold_worker_and_watchdog();
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, late);
	for (i = 0; i < ARRAY_SIZE(parked); i++)
		o2ib_discard(parked[i]->parked);
	fake_finish_requests();

	op = rig_first_op(conn, O2IB_STEP_CREDIT);
	op->attempt.started = jiffies - 60 * HZ;
	op->deadline = jiffies;
	o2ib_lane_watchdog(&o2ib_lane_of(conn)->watchdog.work);
	KUNIT_EXPECT_TRUE(test, o2ib_conn_is_up(conn));
	release_worker_and_watchdog(conn);
	EXPECT_OUTCOME(test, late->sent, O2IB_OK, 0);
}

static void the_watchdog_takes_every_completion(struct kunit *test)
{
	struct o2ib_conn *conn;
	int i;

	rig_start(test, 255, 255);
	rig_check_traffic(test);
	conn = hold_worker_and_watchdog();
	for (i = 0; i < 100; i++)
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL,
			 rig_trip(test, DISCARD, NULL));
	fake_finish_requests();

	o2ib_lane_watchdog(&o2ib_lane_of(conn)->watchdog.work);
	KUNIT_EXPECT_EQ(test, conn->queued[O2IB_STEP_ENDED], 100);
	release_worker_and_watchdog(conn);
}

/* The watchdog takes the completion, long after the connection was last used. */
static void idling_strands_no_finish(struct kunit *test)
{
	struct trip *trip = rig_trip(test, DISCARD, NULL);
	struct o2ib_conn *conn;

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	conn = rig_conn(rig.a);
	fake.paused = true;
	if (disable_work_sync(&o2ib_lane_of(conn)->worker))
		o2ib_lane_put(o2ib_lane_of(conn));
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trip);
	WRITE_ONCE(o2ib_lane_of(conn)->last_used, jiffies - 60 * HZ);
	fake_resume();

	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(conn->queued[O2IB_STEP_ENDED])));
	mutex_lock(&conn->lock);
	KUNIT_EXPECT_TRUE(test, time_before_eq(o2ib_lane_of(conn)->next_check, jiffies + HZ));
	mutex_unlock(&conn->lock);
	enable_work(&o2ib_lane_of(conn)->worker);
	EXPECT_OUTCOME(test, trip->sent, O2IB_OK, 0);
}

#else
static void needs_disable_work(struct kunit *test)
{
	kunit_skip(test, "this kernel cannot disable a work item");
}

#define a_late_start_spares_the_connection	needs_disable_work
#define the_watchdog_takes_every_completion	needs_disable_work
#define idling_strands_no_finish		needs_disable_work
#endif

static void a_blocked_upcall_holds_up_only_deliveries(struct kunit *test)
{
	struct trip *blocked = rig_trip(test, BLOCK, NULL);
	struct trip *back = rig_trip(test, TAKE, area_new(test, PAGES, 0, 8192));

	rig_start(test, 8, 8);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, blocked);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(blocked->order)));

	rig_send(test, rig.b, NID_A, O2IB_HDR_PUT, area_new(test, PAGES, 0, 8192), back);
	EXPECT_OUTCOME(test, back->sent, O2IB_OK, 8192);

	o2ib_disconnect(rig.b, NID_A);
	KUNIT_EXPECT_TRUE(test, rig_no_conns());
	rig_check_traffic(test);
	complete_all(&rig.unblock);
	EXPECT_OUTCOME(test, blocked->received, O2IB_OK, 0);
}

/* With the watchdog stopped, all that moves on B's connection is the stand-in's work. */
static void a_blocked_upcall_leaves_nothing_to_the_watchdog(struct kunit *test)
{
	struct trip *blocked = rig_trip(test, BLOCK, NULL), *parked[6], *trip;
	struct o2ib_conn *conn;
	int i;

	rig_start(test, 8, 8);
	for (i = 0; i < ARRAY_SIZE(parked); i++)
		parked[i] = parked_put(test, 8192);
	conn = rig_conn(rig.b);
	rig_stop_watchdog(conn);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, blocked);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(blocked->order)));

	/* Each needs an answer, a completion and an invalidation, and returns a credit. */
	for (i = 0; i < ARRAY_SIZE(parked); i++) {
		KUNIT_EXPECT_EQ(test, answer(parked[i]), 0);
		EXPECT_OUTCOME(test, parked[i]->received, O2IB_OK, 8192);
		KUNIT_EXPECT_EQ(test, parked[i]->received.valid_keys, 0);
	}
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(rig_conn(rig.a)->credits.send) >= 4));

	/* More than the depth, so that A's credits must be heard too. */
	for (i = 0; i < 20; i++) {
		trip = rig_trip(test, DISCARD, NULL);
		rig_send(test, rig.b, NID_A, O2IB_HDR_PUT, NULL, trip);
		EXPECT_OUTCOME(test, trip->sent, O2IB_OK, 0);
	}
	KUNIT_EXPECT_FALSE(test, delayed_work_pending(&o2ib_lane_of(conn)->watchdog));
	KUNIT_EXPECT_EQ(test, atomic_read(&blocked->received.finishes), 0);
}

static void a_refused_delivery_closes_the_connection(struct kunit *test)
{
	static const struct {
		int error;
		enum o2ib_reason reason;
	} refusals[] = {
		{ -EPROTO, O2IB_BAD_HEADER },
		{ -ESHUTDOWN, O2IB_SHUTDOWN },
		{ -ENOMEM, O2IB_NO_MEMORY },
	};
	int i;

	rig_start(test, 8, 8);
	for (i = 0; i < ARRAY_SIZE(refusals); i++) {
		struct trip *trip = rig_trip(test, REFUSE, NULL);

		trip->refusal = refusals[i].error;
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trip);
		KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->order)));
		KUNIT_ASSERT_TRUE(test, rig_no_conns());
		KUNIT_EXPECT_EQ(test, atomic_read(&rig.closed[refusals[i].reason]), 1);
	}
}

static void expect_late(struct kunit *test, struct trip *trip,
			unsigned long sent, enum o2ib_reason reason)
{
	EXPECT_OUTCOME(test, trip->sent, reason, 0);
	KUNIT_EXPECT_TRUE(test, time_after_eq(jiffies, sent + HZ));
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
}

static void deadlines_name_what_was_awaited(struct kunit *test)
{
	struct trip *trip, *parked[8];
	unsigned long sent;
	int i;

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	o2ib_params.timeout = 1;
	sent = jiffies;
	trip = parked_put(test, 8192);
	expect_late(test, trip, sent, O2IB_ANSWER_TIMEOUT);
	KUNIT_EXPECT_FALSE(test, trip->sent.result.unsent);
	o2ib_discard(trip->parked);

	o2ib_params.timeout = 60;
	for (i = 0; i < ARRAY_SIZE(parked); i++)
		parked[i] = parked_put(test, 1);
	o2ib_params.timeout = 1;
	sent = jiffies;
	trip = rig_trip(test, DISCARD, NULL);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trip);
	expect_late(test, trip, sent, O2IB_CREDIT_TIMEOUT);
	KUNIT_EXPECT_TRUE(test, trip->sent.result.unsent);
	for (i = 0; i < ARRAY_SIZE(parked); i++)
		o2ib_discard(parked[i]->parked);

	fake.silent_cm = true;
	sent = jiffies;
	trip = rig_trip(test, DISCARD, NULL);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trip);
	expect_late(test, trip, sent, O2IB_NO_ADDRESS);
}

static void messages_fail_before_a_slow_destroy(struct kunit *test)
{
	struct trip *trip = rig_trip(test, DISCARD, NULL);

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	fake.paused = true;
	fake.hold_qp_destroy = true;
	rig_send(test, rig.a, NID_B, O2IB_HDR_GET, area_new(test, PAGES, 0, 8192), trip);
	o2ib_disconnect(rig.a, NID_B);
	EXPECT_OUTCOME(test, trip->reply, O2IB_OPERATOR, 0);
	KUNIT_EXPECT_EQ(test, trip->reply.valid_keys, 0);
}

#define STORM	12

static void open_for_a_storm(struct kunit *test)
{
	o2ib_params.tunables.conns_per_peer = STORM;
	rig_start(test, 8, 8);
	rig_check_traffic(test);
	KUNIT_ASSERT_TRUE(test, eventually(o2ib_ni_stat(rig.b, O2IB_STAT_ESTABLISHED) == STORM));
	/* Until the sends of that traffic have completed. */
	msleep(500);
	fake.hold_qp_destroy = true;
}

#ifdef O2IB_HAVE_DISABLE_WORK
/* With no review of the pace, as when teardowns keep ending. */
static void idle_connections_close_a_few_at_a_time(struct kunit *test)
{
	unsigned int turns = min_t(unsigned int, num_online_cpus(), 2 * STORM);

	open_for_a_storm(test);
	disable_delayed_work_sync(rig_pace_review);
	o2ib_disconnect(rig.a, NID_B);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&fake.held_destroys) >= turns));
	rig_check_traffic(test);
	msleep(500);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake.held_destroys), turns);
	enable_delayed_work(rig_pace_review);
}
#else
static void idle_connections_close_a_few_at_a_time(struct kunit *test)
{
	kunit_skip(test, "this kernel cannot disable a work item");
}
#endif

static void teardowns_that_hang_hold_up_no_other(struct kunit *test)
{
	open_for_a_storm(test);
	o2ib_disconnect(rig.a, NID_B);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&fake.held_destroys) == 2 * STORM));
}

static void a_late_message_spares_a_young_connection(struct kunit *test)
{
	struct trip *late = rig_trip(test, DISCARD, NULL), *parked[8];
	struct o2ib_conn *conn;
	int i;

	rig_start(test, 8, 8);
	for (i = 0; i < ARRAY_SIZE(parked); i++)
		parked[i] = parked_put(test, 1);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, late);
	conn = rig_conn(rig.a);
	scoped_guard(mutex, &conn->lock)
		rig_first_op(conn, O2IB_STEP_CREDIT)->deadline = jiffies;
	EXPECT_OUTCOME(test, late->sent, O2IB_CREDIT_TIMEOUT, 0);

	for (i = 0; i < ARRAY_SIZE(parked); i++)
		o2ib_discard(parked[i]->parked);
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_DIALS), 1);
}

static void a_blocked_finish_holds_up_no_other(struct kunit *test)
{
	struct trip *first = rig_trip(test, DISCARD, NULL);
	struct trip *second = rig_trip(test, DISCARD, NULL);

	rig_start(test, 8, 8);
	first->sent.blocks = true;
	rig_send(test, rig.a, NID_PLAYED, O2IB_HDR_PUT, NULL, first);
	EXPECT_OUTCOME(test, first->sent, O2IB_NO_LISTENER, 0);
	rig_send(test, rig.a, NID_PLAYED, O2IB_HDR_PUT, NULL, second);
	EXPECT_OUTCOME(test, second->sent, O2IB_NO_LISTENER, 0);
}

/* Enough of them to take every slot of a workqueue. */
static void blocked_finishes_stop_no_connection(struct kunit *test)
{
	int i;

	rig_start(test, 8, 8);
	o2ib_params.max_queued = WQ_DFL_ACTIVE;
	for (i = 0; i < WQ_DFL_ACTIVE; i++) {
		struct trip *trip = rig_trip(test, DISCARD, NULL);

		trip->sent.blocks = true;
		rig_send(test, rig.a, NID_PLAYED, O2IB_HDR_PUT, NULL, trip);
	}
	KUNIT_ASSERT_TRUE(test, eventually(o2ib_ni_stat(rig.a, O2IB_STAT_FINISHED) ==
					   WQ_DFL_ACTIVE));
	rig_check_traffic(test);
}

static void disconnect_b(struct work_struct *work)
{
	o2ib_disconnect(rig.a, NID_B);
}

/* B's connection is stuck, and both its work item and an operator wait for it. */
static void a_stuck_peer_holds_up_no_other(struct kunit *test)
{
	struct trip *trip = rig_trip(test, DISCARD, NULL);
	static DECLARE_WORK(operator, disconnect_b);
	struct o2ib_peer_info info;
	struct o2ib_conn *conn;

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	conn = rig_conn(rig.a);
	/* Lockdep would take this for the test's own locking order. */
	lockdep_off();
	mutex_lock(&conn->lock);
	lockdep_on();
	o2ib_peer_kick(o2ib_lane_of(conn)->peer);
	schedule_work(&operator);
	KUNIT_EXPECT_TRUE(test, eventually(mutex_is_locked(&o2ib_lane_of(conn)->peer->lock)));

	rig_send(test, rig.a, NID_PLAYED, O2IB_HDR_PUT, NULL, trip);
	KUNIT_EXPECT_TRUE(test, finished(trip->sent));
	KUNIT_EXPECT_EQ(test, o2ib_disconnect(rig.a, NID_PLAYED), 0);
	KUNIT_EXPECT_EQ(test, o2ib_peer_query(rig.a, 0, &info), 0);

	lockdep_off();
	mutex_unlock(&conn->lock);
	lockdep_on();
	flush_work(&operator);
	EXPECT_OUTCOME(test, trip->sent, O2IB_NO_LISTENER, 0);
}

static void queues_are_limited(struct kunit *test)
{
	struct trip *trips[11];
	int i;

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	o2ib_params.max_queued = 2;
	fake.paused = true;
	fake.silent_cm = true;
	for (i = 0; i < ARRAY_SIZE(trips); i++) {
		trips[i] = rig_trip(test, DISCARD, NULL);
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trips[i]);
	}
	EXPECT_OUTCOME(test, trips[10]->sent, O2IB_QUEUE_FULL, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&trips[8]->sent.finishes), 0);

	for (i = 0; i < 3; i++) {
		trips[i] = rig_trip(test, DISCARD, NULL);
		rig_send(test, rig.a, NID_PLAYED, O2IB_HDR_PUT, NULL, trips[i]);
	}
	EXPECT_OUTCOME(test, trips[2]->sent, O2IB_QUEUE_FULL, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&trips[1]->sent.finishes), 0);
}

static void device_errors_blame_the_right_end(struct kunit *test)
{
	static const struct {
		enum ib_wc_status status;
		enum o2ib_blame blame;
	} errors[] = {
		{ IB_WC_RETRY_EXC_ERR, O2IB_BLAME_NETWORK },
		{ IB_WC_WR_FLUSH_ERR, O2IB_BLAME_NETWORK },
		{ IB_WC_RNR_RETRY_EXC_ERR, O2IB_BLAME_REMOTE },
		{ IB_WC_REM_ACCESS_ERR, O2IB_BLAME_REMOTE },
		{ IB_WC_LOC_PROT_ERR, O2IB_BLAME_LOCAL },
	};
	int i;

	rig_start(test, 8, 8);
	for (i = 0; i < ARRAY_SIZE(errors); i++) {
		struct trip *trip = rig_trip(test, DISCARD, NULL);

		rig_check_traffic(test);
		fake.paused = true;
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trip);
		fake_fail_qp(rig_conn(rig.a)->qp, errors[i].status);
		KUNIT_ASSERT_TRUE(test, finished(trip->sent));
		KUNIT_EXPECT_EQ(test, trip->sent.result.blame, errors[i].blame);
		KUNIT_ASSERT_TRUE(test, rig_no_conns());
		fake_resume();
	}

	rig_check_traffic(test);
	fake_qp_event(rig_conn(rig.a)->qp, IB_EVENT_COMM_EST);
	rig_check_traffic(test);
	fake_qp_event(rig_conn(rig.a)->qp, IB_EVENT_QP_FATAL);
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.closed[O2IB_DEVICE_ERROR]), 2);
}

static void each_call_fails_in_turn(struct kunit *test)
{
	struct area *pages = area_new(test, GAPS, 0, 8192);
	struct area *source = area_new(test, PAGES, 0, 8192);
	int call, failures = 0;

	rig_start(test, 8, 8);
	for (call = 1; !fake.fail_call; call++) {
		struct trip *trip = rig_trip(test, TAKE, source);

		fake.fail_call = call;
		rig_send(test, rig.a, NID_B, O2IB_HDR_GET, pages, trip);
		KUNIT_ASSERT_TRUE(test, finished(trip->reply));
		failures += !!trip->reply.result.error;
		o2ib_disconnect(rig.a, NID_B);
		KUNIT_ASSERT_TRUE(test, rig_no_conns());
	}
	fake.fail_call = 0;
	KUNIT_EXPECT_GT(test, failures, 2 * o2ib_receive_buffers(8));
	rig_check_traffic(test);
}

static void several_connections_share_the_load(struct kunit *test)
{
	struct o2ib_tunables tunables = { .conns_per_peer = 4, .tos = 256 };
	struct o2ib_peer_info info = {};
	unsigned long vectors = 0;
	struct o2ib_lane *lane;
	struct o2ib_why why;
	int i;

	rig_start(test, 32, 8);
	KUNIT_EXPECT_EQ(test, o2ib_ni_retune(rig.a, &tunables, &why), -ERANGE);
	tunables.tos = 96;
	KUNIT_EXPECT_EQ(test, o2ib_ni_retune(rig.a, &tunables, &why), 0);
	rig_check_traffic(test);
	KUNIT_ASSERT_TRUE(test, eventually(!o2ib_peer_query(rig.a, 0, &info) &&
					   info.connections == 4));
	KUNIT_EXPECT_EQ(test, info.queue_depth, 8);
	KUNIT_EXPECT_EQ(test, o2ib_peer_query(rig.a, 1, &info), -ENOENT);
	/* One was refused its depth; the others had learnt from that. */
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_DIALS), 5);

	for (i = 0; i < 4; i++)
		rig_check_traffic(test);
	list_for_each_entry(lane, &o2ib_lane_of(rig_conn(rig.a))->peer->lanes, entry) {
		KUNIT_EXPECT_GT(test, lane->conn.stats[O2IB_STAT_BYTES_SENT], 0);
		vectors |= BIT(lane->conn.cq->comp_vector);
	}
	KUNIT_EXPECT_GT(test, hweight_long(vectors), 1);
}

static void an_idle_connection_keeps_alive_and_slims(struct kunit *test)
{
	struct o2ib_conn *conn;
	int regions;
	u64 noops;

	o2ib_params.keepalive = 1;
	rig_start(test, 8, 8);
	rig_check_traffic(test);
	saturate(test, 40000);
	conn = rig_conn(rig.b);
	noops = conn->stats[O2IB_STAT_NOOPS_SENT];
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(conn->stats[O2IB_STAT_NOOPS_SENT]) > noops));
	KUNIT_EXPECT_FALSE(test, list_is_singular(&conn->sq.free_buffers));
	regions = atomic_read(&o2ib_objects.mrs);

	WRITE_ONCE(o2ib_lane_of(conn)->last_used, jiffies - 60 * HZ);
	KUNIT_EXPECT_TRUE(test, eventually(list_is_singular(&conn->sq.free_buffers)));
	KUNIT_EXPECT_EQ(test, atomic_read(&o2ib_objects.mrs), regions);
	rig_check_traffic(test);
}

static void a_failed_start_says_why(struct kunit *test)
{
	struct o2ib_why why;
	int call;

	KUNIT_EXPECT_EQ(test, PTR_ERR(rig_try_ni("absent", 8, &why)), -ENODEV);
	KUNIT_EXPECT_STREQ(test, why.s,
			   "o2ib(absent): there is no such network interface");
	KUNIT_EXPECT_EQ(test, PTR_ERR(rig_try_ni("a/b", 8, &why)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(rig_try_ni("a", -1, &why)), -ERANGE);
	for (call = 1; call <= 3; call++) {
		fake.fail_call = call;
		rig.a = rig_try_ni("a", 8, &why);
		/* Unless a second look has already mended it. */
		if (IS_ERR(rig.a))
			KUNIT_EXPECT_EQ(test, PTR_ERR(rig.a), -EIO);
		else
			o2ib_ni_destroy(rig.a);
		rig.a = NULL;
		KUNIT_EXPECT_EQ(test, fake.fail_call, 0);
	}

	rig_start(test, 1, 1000);
	KUNIT_EXPECT_EQ(test, PTR_ERR(rig_try_ni("a", 8, &why)), -EEXIST);
	KUNIT_EXPECT_EQ(test, rig.a->tunables.peer_credits, 8);
	KUNIT_EXPECT_EQ(test, rig.b->tunables.peer_credits, 255);
	KUNIT_EXPECT_PTR_EQ(test, o2ib_ni_context(rig.a), (void *)&rig);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.link_changes) >= 2));
}

static struct kunit_case lnd_cases[] = {
	KUNIT_CASE_SLOW(a_delivery_outlives_everything),
	KUNIT_CASE_SLOW(parked_messages_strand_no_credit),
	KUNIT_CASE_SLOW(a_late_start_spares_the_connection),
	KUNIT_CASE_SLOW(the_watchdog_takes_every_completion),
	KUNIT_CASE_SLOW(idling_strands_no_finish),
	KUNIT_CASE_SLOW(a_blocked_upcall_holds_up_only_deliveries),
	KUNIT_CASE_SLOW(a_blocked_upcall_leaves_nothing_to_the_watchdog),
	KUNIT_CASE_SLOW(a_refused_delivery_closes_the_connection),
	KUNIT_CASE_SLOW(deadlines_name_what_was_awaited),
	KUNIT_CASE_SLOW(messages_fail_before_a_slow_destroy),
	KUNIT_CASE_SLOW(idle_connections_close_a_few_at_a_time),
	KUNIT_CASE_SLOW(teardowns_that_hang_hold_up_no_other),
	KUNIT_CASE_SLOW(a_late_message_spares_a_young_connection),
	KUNIT_CASE_SLOW(a_blocked_finish_holds_up_no_other),
	KUNIT_CASE_SLOW(blocked_finishes_stop_no_connection),
	KUNIT_CASE_SLOW(a_stuck_peer_holds_up_no_other),
	KUNIT_CASE_SLOW(queues_are_limited),
	KUNIT_CASE_SLOW(device_errors_blame_the_right_end),
	KUNIT_CASE_SLOW(each_call_fails_in_turn),
	KUNIT_CASE_SLOW(several_connections_share_the_load),
	KUNIT_CASE_SLOW(an_idle_connection_keeps_alive_and_slims),
	KUNIT_CASE_SLOW(a_failed_start_says_why),
	{}
};

RIG_SUITE("o2iblnd_lnd", lnd_cases);
