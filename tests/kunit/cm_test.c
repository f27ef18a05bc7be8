// SPDX-License-Identifier: GPL-2.0
/* Connection events in every order, through the real handlers. */
#include "rig.h"

#include "conn/internal.h"
#include "proto/handshake.h"

#define PLAYED_STAMP	77
#define UNKNOWN_EVENT	99

/* A connection of A's to the played peer, kept in memory for the test. */
struct subject {
	struct o2ib_conn *conn;
	struct fake_id *id;
	struct trip *trip;
};

static void handshake(u8 *bytes, u8 type, u64 stamp, u16 depth)
{
	struct o2ib_msg msg = {
		.type = type,
		.src = { NID_PLAYED, stamp },
		.dst = { NID_A, type == O2IB_CONNACK ? rig.a->stamp : 0 },
		.limits = { depth, 256, O2IB_MSG_SIZE },
	};

	o2ib_encode(&msg, bytes);
}

static struct fake_id *played_request(u64 stamp, u16 depth)
{
	u8 bytes[O2IB_HANDSHAKE_SIZE];

	handshake(bytes, O2IB_CONNREQ, stamp, depth);
	return fake_request(ADDR_PLAYED, ADDR_A, bytes, sizeof(bytes));
}

static void give(struct kunit *test, struct fake_id *id, int event)
{
	u8 bytes[O2IB_HANDSHAKE_SIZE];
	bool accept = event == RDMA_CM_EVENT_ESTABLISHED;

	handshake(bytes, O2IB_CONNACK, PLAYED_STAMP, 8);
	KUNIT_EXPECT_EQ(test, fake_event(id, event, 0, accept ? bytes : NULL,
					 accept ? sizeof(bytes) : 0), 0);
}

static bool has_id(void)
{
	struct o2ib_conn *conn = READ_ONCE(rig.newest_conn);

	if (!conn)
		return false;
	guard(mutex)(&conn->lock);
	return conn->id;
}

/* Its id outlasts its closing, so that later events reach the handler too. */
static struct subject subject_in(struct kunit *test, enum o2ib_state state)
{
	struct subject s = {};

	fake.hold_destroy = true;
	rig.newest_conn = NULL;
	if (state == O2IB_ACCEPTING) {
		played_request(PLAYED_STAMP, 8);
	} else {
		s.trip = rig_trip(test, DISCARD, NULL);
		rig_send(test, rig.a, NID_PLAYED, O2IB_HDR_PUT, NULL, s.trip);
	}
	KUNIT_ASSERT_TRUE(test, eventually(has_id()));
	s.conn = rig.newest_conn;
	s.id = container_of(s.conn->id, struct fake_id, id);
	kref_get(&o2ib_lane_of(s.conn)->ref);

	if (state != O2IB_ACCEPTING && state >= O2IB_RESOLVING_ROUTE)
		give(test, s.id, RDMA_CM_EVENT_ADDR_RESOLVED);
	if (state != O2IB_ACCEPTING && state >= O2IB_CONNECTING)
		give(test, s.id, RDMA_CM_EVENT_ROUTE_RESOLVED);
	if (state >= O2IB_ESTABLISHED)
		give(test, s.id, RDMA_CM_EVENT_ESTABLISHED);
	if (state == O2IB_CLOSING)
		o2ib_disconnect(rig.a, NID_PLAYED);
	KUNIT_EXPECT_EQ(test, s.conn->state, state);
	return s;
}

static void dismiss(struct kunit *test, struct subject s)
{
	o2ib_disconnect(rig.a, NID_PLAYED);
	fake_release_destroy();
	o2ib_lane_put(o2ib_lane_of(s.conn));
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
	KUNIT_EXPECT_TRUE(test, s.id->destroyed);
	if (s.trip) {
		KUNIT_ASSERT_TRUE(test, finished(s.trip->sent));
		KUNIT_EXPECT_LT(test, s.trip->sent.result.error, 0);
	}
}

static void start_silent(struct kunit *test)
{
	rig_start(test, 8, 8);
	fake.silent_cm = true;
	fake.paused = true;
}

/* Said here from the CM's contract, and not read from the table under test. */
static enum o2ib_state expected_after(enum o2ib_state state, int event)
{
	switch (event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return state == O2IB_RESOLVING_ADDR ? O2IB_RESOLVING_ROUTE : state;
	case RDMA_CM_EVENT_ADDR_ERROR:
		return state == O2IB_RESOLVING_ADDR ? O2IB_CLOSING : state;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return state == O2IB_RESOLVING_ROUTE ? O2IB_CONNECTING : state;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		return state == O2IB_RESOLVING_ROUTE ? O2IB_CLOSING : state;
	case RDMA_CM_EVENT_ESTABLISHED:
		return state == O2IB_CONNECTING || state == O2IB_ACCEPTING ?
		       O2IB_ESTABLISHED : state;
	case RDMA_CM_EVENT_UNREACHABLE:
		return state == O2IB_ESTABLISHED ? state : O2IB_CLOSING;
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_DISCONNECTED:
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return O2IB_CLOSING;
	default:
		return state;
	}
}

static void event_twice(struct kunit *test, enum o2ib_state state, int event)
{
	struct subject s = subject_in(test, state);
	enum o2ib_state expected = expected_after(state, event);
	int round;

	for (round = 0; round < 2; round++) {
		give(test, s.id, event);
		KUNIT_EXPECT_EQ_MSG(test, s.conn->state, expected, "event %d in %s",
				    event, o2ib_state_names[state]);
	}
	if (expected != O2IB_CLOSING)
		KUNIT_EXPECT_EQ(test, s.conn->stats[O2IB_STAT_STRAY_EVENTS],
				expected == state ? 2 : 1);
	dismiss(test, s);
}

static void every_event_in_every_state(struct kunit *test)
{
	int state, event, input;

	start_silent(test);
	for (state = 0; state < O2IB_STATES; state++) {
		for (input = 0; input < O2IB_INPUTS; input++) {
			struct o2ib_transition cell = o2ib_transitions[input][state];

			KUNIT_EXPECT_NE(test, cell.action, 0);
			KUNIT_EXPECT_EQ(test, cell.action == O2IB_DO_CLOSE, !!cell.reason);
		}
		for (event = 0; event <= RDMA_CM_EVENT_TIMEWAIT_EXIT; event++)
			event_twice(test, state, event);
		event_twice(test, state, UNKNOWN_EVENT);
	}
}

enum ending { REJECT, TIMEOUT, DISCONNECT, DESTROY, ENDINGS };

struct ender {
	struct work_struct work;
	struct kunit *test;
	struct subject *s;
	enum ending how;
};

static void time_out(struct o2ib_conn *conn)
{
	struct o2ib_op *op;

	scoped_guard(mutex, &conn->lock) {
		o2ib_lane_of(conn)->handshake_deadline = jiffies;
		conn->sq.last_done = jiffies - 60 * HZ;
		op = rig_first_op(conn, O2IB_STEP_COMPLETION);
		if (op)
			rig_make_late(op);
	}
	o2ib_lane_watchdog(&o2ib_lane_of(conn)->watchdog.work);
}

static void end_it(struct work_struct *work)
{
	struct ender *e = container_of(work, struct ender, work);

	if (e->how == REJECT)
		give(e->test, e->s->id, RDMA_CM_EVENT_REJECTED);
	else if (e->how == DISCONNECT)
		give(e->test, e->s->id, RDMA_CM_EVENT_DISCONNECTED);
	else if (e->how == TIMEOUT)
		time_out(e->s->conn);
	else
		o2ib_disconnect(rig.a, NID_PLAYED);
}

static void end_twice(struct kunit *test, enum o2ib_state state,
		      enum ending first, enum ending second, bool at_once)
{
	struct subject s = subject_in(test, state);
	struct ender enders[] = {
		{ .test = test, .s = &s, .how = first },
		{ .test = test, .s = &s, .how = second },
	};
	enum o2ib_reason winner = O2IB_OK;
	int i;

	if (state == O2IB_ESTABLISHED)
		KUNIT_ASSERT_TRUE(test,
				  eventually(s.conn->queued[O2IB_STEP_COMPLETION]));
	for (i = 0; i < 2; i++) {
		INIT_WORK_ONSTACK(&enders[i].work, end_it);
		queue_work_on(cpumask_local_spread(i, NUMA_NO_NODE), system_wq,
			      &enders[i].work);
		if (!at_once && !i) {
			flush_work(&enders[0].work);
			winner = s.conn->reason;
			KUNIT_EXPECT_NE(test, winner, O2IB_OK);
		}
	}
	for (i = 0; i < 2; i++) {
		flush_work(&enders[i].work);
		destroy_work_on_stack(&enders[i].work);
	}
	KUNIT_EXPECT_EQ(test, s.conn->state, O2IB_CLOSING);
	if (winner)
		KUNIT_EXPECT_EQ(test, s.conn->reason, winner);
	dismiss(test, s);
}

static void every_pair_of_endings(struct kunit *test)
{
	int state, first, second, closed = 0, expected = 0;

	start_silent(test);
	for (state = O2IB_CONNECTING; state <= O2IB_ESTABLISHED; state++) {
		for (first = 0; first < ENDINGS; first++) {
			for (second = 0; second < ENDINGS; second++) {
				end_twice(test, state, first, second, false);
				end_twice(test, state, first, second, true);
				expected += 2;
			}
		}
	}
	for (first = 0; first < O2IB_REASONS; first++)
		closed += atomic_read(&rig.closed[first]);
	KUNIT_EXPECT_EQ(test, closed, expected);
}

/* While a handler holds the id, closing can start but nothing may be freed. */
static void close_races_a_running_handler(struct kunit *test)
{
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_ROUTE_RESOLVED };
	int state;

	start_silent(test);
	for (state = 0; state < O2IB_CLOSING; state++) {
		struct subject s = subject_in(test, state);

		o2ib_lane_put(o2ib_lane_of(s.conn));
		fake_release_destroy();
		mutex_lock(&s.id->handler_lock);
		o2ib_disconnect(rig.a, NID_PLAYED);
		msleep(200);
		KUNIT_EXPECT_EQ(test, atomic_read(&o2ib_objects.conn_records), 1);
		KUNIT_EXPECT_EQ(test, o2ib_cm_handler(&s.id->id, &event), 0);
		mutex_unlock(&s.id->handler_lock);
		KUNIT_ASSERT_TRUE(test, eventually(!atomic_read(&o2ib_objects.conn_records)));
	}
}

static void hold_teardown(struct work_struct *work) {}

/* The message gives up between its attempt's failure and that one's teardown. */
static void a_failed_attempt_names_the_cause(struct kunit *test)
{
	struct subject s;
	work_func_t teardown;

	start_silent(test);
	s = subject_in(test, O2IB_RESOLVING_ADDR);
	teardown = o2ib_lane_of(s.conn)->teardown.func;
	o2ib_lane_of(s.conn)->teardown.func = hold_teardown;
	give(test, s.id, RDMA_CM_EVENT_ADDR_ERROR);
	flush_work(&o2ib_lane_of(s.conn)->teardown);
	o2ib_abort(rig.a, NID_PLAYED, &s.trip->sent);

	o2ib_lane_of(s.conn)->teardown.func = teardown;
	queue_work(o2ib_close_wq, &o2ib_lane_of(s.conn)->teardown);
	EXPECT_OUTCOME(test, s.trip->sent, O2IB_NO_ADDRESS, 0);
	dismiss(test, s);
}

/* Or after that teardown, and before the patient attempt that follows a hasty one. */
static void a_hasty_attempt_names_the_cause(struct kunit *test)
{
	struct subject s;

	start_silent(test);
	s = subject_in(test, O2IB_RESOLVING_ADDR);
	KUNIT_EXPECT_TRUE(test, s.conn->hasty);
	flush_delayed_work(&o2ib_lane_of(s.conn)->peer->work);
	scoped_guard(mutex, &o2ib_lane_of(s.conn)->peer->lock)
		list_first_entry(&o2ib_lane_of(s.conn)->peer->waiting, struct o2ib_op,
				 attempt.entry)->deadline = jiffies;
	give(test, s.id, RDMA_CM_EVENT_ADDR_ERROR);
	EXPECT_OUTCOME(test, s.trip->sent, O2IB_NO_ADDRESS, 0);
	dismiss(test, s);
}

static void a_withdrawn_request_is_no_fault_of_the_device(struct kunit *test)
{
	start_silent(test);
	fake.requests_withdrawn = true;
	fake.qp_error = -EINVAL;
	KUNIT_EXPECT_FALSE(test, played_request(1, 8)->accepted);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_DISCONNECTED])));
}

static void data_completes_the_handshake(struct kunit *test)
{
	struct trip *trips[6];
	int i;

	fake.lose_established = true;
	rig_start(test, 8, 8);
	for (i = 0; i < ARRAY_SIZE(trips); i++) {
		trips[i] = rig_trip(test, TAKE, NULL);
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trips[i]);
	}
	for (i = 0; i < ARRAY_SIZE(trips); i++) {
		EXPECT_OUTCOME(test, trips[i]->received, O2IB_OK, 0);
		KUNIT_EXPECT_EQ(test, trips[i]->order, i + 1);
	}
	KUNIT_EXPECT_FALSE(test, container_of(rig_conn(rig.b)->id, struct fake_id, id)->notified);
}

/* Returns the passive end's id, which the CM does not take for established. */
static struct fake_id *connect_without_rtu(struct kunit *test)
{
	fake.lose_established = true;
	fake.cm_is_behind = true;
	/* The CM sends none for such an id. */
	fake.lose_disconnects = true;
	rig_start(test, 8, 8);
	rig_check_traffic(test);
	return container_of(rig_conn(rig.b)->id, struct fake_id, id);
}

static void an_id_outlives_the_notification_of_its_cm(struct kunit *test)
{
	struct fake_id *id = connect_without_rtu(test);

	o2ib_disconnect(rig.b, NID_A);
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(id->notified)));
	/* Only the id waits. */
	KUNIT_EXPECT_TRUE(test, !READ_ONCE(id->id.qp));
	/* And not where the teardowns of other connections would queue behind it. */
	flush_workqueue(o2ib_control_wq);
	msleep(2000);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(id->destroyed));

	fake_event(id, RDMA_CM_EVENT_ESTABLISHED, 0, NULL, 0);
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(id->destroyed)));
}

static void a_removed_device_is_notified_but_not_awaited(struct kunit *test)
{
	struct fake_id *id = connect_without_rtu(test);

	fake_event(id, RDMA_CM_EVENT_DEVICE_REMOVAL, 0, NULL, 0);
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(id->destroyed)));
	KUNIT_EXPECT_TRUE(test, id->notified);
}

static void an_accept_that_runs_out_closes(struct kunit *test)
{
	struct fake_id *id = connect_without_rtu(test);

	fake.cm_is_behind = false;
	fake_event(id, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT, NULL, 0);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_UNREACHABLE])));
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(id->destroyed)));
	KUNIT_EXPECT_FALSE(test, id->notified);
}

/* The CM stops the queue pair before it reports a reject. */
static void a_late_reject_explains_the_flushes(struct kunit *test)
{
	struct subject s;

	start_silent(test);
	s = subject_in(test, O2IB_ESTABLISHED);
	fake_fail_qp(s.conn->qp, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(s.conn->reason) == O2IB_BROKEN));
	give(test, s.id, RDMA_CM_EVENT_REJECTED);
	KUNIT_EXPECT_EQ(test, s.conn->reason, O2IB_DISCONNECTED);
	dismiss(test, s);
}

static void on_iwarp_the_dialler_speaks_first(struct kunit *test)
{
	struct trip *out = rig_trip(test, TAKE, NULL);
	struct trip *back = rig_trip(test, TAKE, NULL);

	fake.iwarp = true;
	fake.paused = true;
	rig_start(test, 8, 8);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, out);
	KUNIT_ASSERT_TRUE(test, eventually(o2ib_ni_stat(rig.b, O2IB_STAT_ESTABLISHED)));
	rig_send(test, rig.b, NID_A, O2IB_HDR_PUT, NULL, back);
	KUNIT_ASSERT_TRUE(test, eventually(o2ib_ni_stat(rig.b, O2IB_STAT_WIRE_SENT)));
	fake_resume();
	EXPECT_OUTCOME(test, out->received, O2IB_OK, 0);
	EXPECT_OUTCOME(test, back->received, O2IB_OK, 0);
}

static void a_silent_iwarp_acceptor_is_nudged(struct kunit *test)
{
	fake.iwarp = true;
	rig_start(test, 8, 8);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, rig_trip(test, DISCARD, NULL));
	KUNIT_ASSERT_TRUE(test, eventually(o2ib_ni_stat(rig.a, O2IB_STAT_NOOPS_SENT) == 2));
	msleep(2200);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_NOOPS_SENT), 2);
}

static void a_blocked_iwarp_connect_is_interrupted(struct kunit *test)
{
	struct trip *trip = rig_trip(test, TAKE, NULL);

	fake.iwarp = true;
	fake.connect_blocks = true;
	rig_start(test, 8, 8);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trip);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(fake.blocked_connects)));
	o2ib_disconnect(rig.a, NID_B);
	KUNIT_EXPECT_TRUE(test, rig_no_conns());
}

static struct o2ib_reject reject_of(struct kunit *test, struct fake_id *id)
{
	struct o2ib_reject reject = {};

	KUNIT_EXPECT_FALSE(test, id->accepted);
	KUNIT_EXPECT_TRUE(test, o2ib_decode_reject(id->reject, sizeof(id->reject),
						   &reject));
	return reject;
}

static void a_repeated_request_gets_the_same_refusal(struct kunit *test)
{
	int i;

	start_silent(test);
	for (i = 0; i < 2; i++) {
		struct o2ib_reject reject = reject_of(test,
						      played_request(PLAYED_STAMP, 32));

		KUNIT_EXPECT_EQ(test, reject.code, O2IB_REJECT_QUEUE_SIZE);
		KUNIT_EXPECT_EQ(test, reject.stamp, rig.a->stamp);
		KUNIT_EXPECT_EQ(test, reject.limits.depth, 8);
		KUNIT_EXPECT_EQ(test, atomic_read(&o2ib_objects.peers), 0);
	}
}

static void only_an_established_stamp_retires_others(struct kunit *test)
{
	struct fake_id *old, *stale, *new;

	start_silent(test);
	old = played_request(1, 8);
	give(test, old, RDMA_CM_EVENT_ESTABLISHED);
	stale = played_request(2, 8);
	give(test, stale, RDMA_CM_EVENT_REJECTED);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(stale->destroyed)));
	KUNIT_EXPECT_TRUE(test, o2ib_conn_is_up(old->id.context));

	new = played_request(3, 8);
	give(test, new, RDMA_CM_EVENT_ESTABLISHED);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_PEER_RESTARTED])));
	KUNIT_EXPECT_TRUE(test, old->destroyed);
	KUNIT_EXPECT_TRUE(test, o2ib_conn_is_up(new->id.context));
}

static void limits_refuse_by_name(struct kunit *test)
{
	static const struct {
		int *limit;
		enum o2ib_reason reason;
	} limits[] = {
		{ &o2ib_params.max_conns, O2IB_CONN_LIMIT },
		{ &o2ib_params.max_peer_conns, O2IB_PEER_CONN_LIMIT },
		{ &o2ib_params.max_half_open, O2IB_HALF_OPEN_LIMIT },
	};
	int i;

	start_silent(test);
	KUNIT_EXPECT_TRUE(test, played_request(1, 8)->accepted);
	for (i = 0; i < ARRAY_SIZE(limits); i++) {
		*limits[i].limit = 1;
		KUNIT_EXPECT_EQ(test, reject_of(test, played_request(1, 8)).code,
				O2IB_REJECT_NO_RESOURCES);
		KUNIT_EXPECT_EQ(test, atomic_read(&rig.refused[limits[i].reason]), 1);
		*limits[i].limit = 100;
	}
}

/* The depth that the peer is told is the one that the device really gave. */
static void depth_follows_memory(struct kunit *test)
{
	struct o2ib_reject reject;

	fake.max_qp_size = 400;
	rig_start(test, 128, 128);
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, rig_conn(rig.a)->limits.depth, 32);
	KUNIT_EXPECT_EQ(test, rig_conn(rig.b)->limits.depth, 32);

	reject = reject_of(test, played_request(1, 128));
	KUNIT_EXPECT_EQ(test, reject.code, O2IB_REJECT_QUEUE_SIZE);
	KUNIT_EXPECT_EQ(test, reject.limits.depth, 32);
}

static void a_device_too_small_for_any_depth_rejects(struct kunit *test)
{
	fake.device.attrs.max_qp_wr = 5;
	rig_start(test, 8, 8);
	KUNIT_EXPECT_EQ(test, reject_of(test, played_request(1, 8)).code,
			O2IB_REJECT_NO_RESOURCES);
}

static void the_listener_follows_its_device(struct kunit *test)
{
	static const int events[] = {
		RDMA_CM_EVENT_ADDR_CHANGE, RDMA_CM_EVENT_DEVICE_REMOVAL
	};
	int i;

	rig_start(test, 8, 8);
	for (i = 0; i < ARRAY_SIZE(events); i++) {
		struct fake_id *listener = fake_listener(ADDR_A);

		rig_check_traffic(test);
		give(test, listener, UNKNOWN_EVENT);
		give(test, listener, events[i]);
		KUNIT_ASSERT_TRUE(test, rig_no_conns());
		KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(listener->destroyed) &&
						   READ_ONCE(o2ib_iface_of(rig.a)->link) == O2IB_LINK_UP));
	}
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.closed[O2IB_DEVICE_CHANGED]), 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.closed[O2IB_DEVICE_REMOVED]), 1);
}

static struct kunit_case cm_cases[] = {
	KUNIT_CASE_SLOW(every_event_in_every_state),
	KUNIT_CASE_SLOW(every_pair_of_endings),
	KUNIT_CASE_SLOW(close_races_a_running_handler),
	KUNIT_CASE_SLOW(a_failed_attempt_names_the_cause),
	KUNIT_CASE_SLOW(a_hasty_attempt_names_the_cause),
	KUNIT_CASE_SLOW(a_withdrawn_request_is_no_fault_of_the_device),
	KUNIT_CASE_SLOW(data_completes_the_handshake),
	KUNIT_CASE_SLOW(an_id_outlives_the_notification_of_its_cm),
	KUNIT_CASE_SLOW(a_removed_device_is_notified_but_not_awaited),
	KUNIT_CASE_SLOW(an_accept_that_runs_out_closes),
	KUNIT_CASE_SLOW(a_late_reject_explains_the_flushes),
	KUNIT_CASE_SLOW(on_iwarp_the_dialler_speaks_first),
	KUNIT_CASE_SLOW(a_silent_iwarp_acceptor_is_nudged),
	KUNIT_CASE_SLOW(a_blocked_iwarp_connect_is_interrupted),
	KUNIT_CASE_SLOW(a_repeated_request_gets_the_same_refusal),
	KUNIT_CASE_SLOW(only_an_established_stamp_retires_others),
	KUNIT_CASE_SLOW(limits_refuse_by_name),
	KUNIT_CASE_SLOW(depth_follows_memory),
	KUNIT_CASE_SLOW(a_device_too_small_for_any_depth_rejects),
	KUNIT_CASE_SLOW(the_listener_follows_its_device),
	{}
};

RIG_SUITE("o2iblnd_cm", cm_cases);
