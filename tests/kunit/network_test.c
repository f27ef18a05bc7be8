// SPDX-License-Identifier: GPL-2.0
/* Links that flap, packets that are lost, and peers that die. */
#include "traffic.h"

#include "proto/handshake.h"

static void set_carrier(struct kunit *test, bool on)
{
	WRITE_ONCE(fake.a_lacks_carrier, !on);
	o2ib_link_recheck();
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(o2ib_iface_of(rig.a)->link) ==
					   (on ? O2IB_LINK_UP : O2IB_LINK_NO_CARRIER)));
}

static struct trip *put(struct kunit *test, u64 to)
{
	struct trip *trip = rig_trip(test, DISCARD, NULL);

	rig_send(test, rig.a, to, O2IB_HDR_PUT, NULL, trip);
	return trip;
}

static struct fake_id *id_of(struct o2ib_conn *conn)
{
	return container_of(conn->id, struct fake_id, id);
}

static u64 dials(void)
{
	return o2ib_ni_stat(rig.a, O2IB_STAT_DIALS);
}

static void a_flap_closes_nothing(struct kunit *test)
{
	struct o2ib_ni_info info;
	struct fake_id *listener;
	struct trip *trip;
	u64 stamp;

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	listener = fake_listener(ADDR_A);
	stamp = rig.a->stamp;

	fake.paused = true;
	set_carrier(test, false);
	o2ib_ni_query(rig.a, &info);
	KUNIT_EXPECT_FALSE(test, info.up);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.link_changes) == 3));
	trip = put(test, NID_B);
	set_carrier(test, true);
	fake_resume();

	EXPECT_OUTCOME(test, trip->sent, O2IB_OK, 0);
	KUNIT_EXPECT_EQ(test, dials(), 1);
	KUNIT_EXPECT_EQ(test, rig.a->stamp, stamp);
	KUNIT_EXPECT_FALSE(test, listener->destroyed);
}

static void a_dial_waits_for_the_carrier(struct kunit *test)
{
	struct trip *trip;

	rig_start(test, 8, 8);
	set_carrier(test, false);
	o2ib_params.timeout = 1;
	trip = put(test, NID_B);
	EXPECT_OUTCOME(test, trip->sent, O2IB_LINK_DOWN, 0);
	KUNIT_EXPECT_TRUE(test, trip->sent.result.unsent);

	o2ib_params.timeout = 60;
	trip = put(test, NID_B);
	msleep(200);
	KUNIT_EXPECT_EQ(test, dials(), 0);
	set_carrier(test, true);
	EXPECT_OUTCOME(test, trip->sent, O2IB_OK, 0);
}

/* Returns the id of a connection that has failed while A had no carrier. */
static struct fake_id *break_without_carrier(struct kunit *test)
{
	struct trip *trip;
	struct fake_id *id;

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	id = id_of(rig_conn(rig.a));
	fake.paused = true;
	trip = put(test, NID_B);
	/* The device can notice before link.c is told. */
	WRITE_ONCE(fake.a_lacks_carrier, true);
	fake_fail_qp(id->id.qp, IB_WC_LOC_QP_OP_ERR);
	EXPECT_OUTCOME(test, trip->sent, O2IB_LINK_DOWN, 0);
	KUNIT_ASSERT_TRUE(test, eventually(!list_empty(&rig.a->goodbyes)));
	KUNIT_EXPECT_FALSE(test, id->disconnected || id->destroyed);
	return id;
}

static void a_goodbye_waits_for_the_carrier(struct kunit *test)
{
	struct fake_id *id = break_without_carrier(test);

	set_carrier(test, true);
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(id->destroyed)));
}

static void a_goodbye_holds_up_no_removal(struct kunit *test)
{
	struct fake_id *id = break_without_carrier(test);

	fake_event(fake_listener(ADDR_A), RDMA_CM_EVENT_DEVICE_REMOVAL, 0, NULL, 0);
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(id->destroyed)));
}

static void a_goodbye_holds_up_no_unloading(struct kunit *test)
{
	struct fake_id *id = break_without_carrier(test);

	o2ib_ni_destroy(rig.a);
	rig.a = NULL;
	KUNIT_EXPECT_TRUE(test, id->destroyed);
}

static void lose_address_briefly(struct kunit *test)
{
	WRITE_ONCE(fake.a_lacks_address, true);
	o2ib_link_recheck();
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(o2ib_iface_of(rig.a)->link) == O2IB_LINK_NO_ADDRESS));
	WRITE_ONCE(fake.a_lacks_address, false);
	o2ib_link_recheck();
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(o2ib_iface_of(rig.a)->link) == O2IB_LINK_UP));
}

static void only_roce_closes_with_its_address(struct kunit *test)
{
	u64 stamp;

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	stamp = rig.a->stamp;
	lose_address_briefly(test);
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, dials(), 1);
	KUNIT_EXPECT_EQ(test, rig.a->stamp, stamp);

	fake.roce = true;
	lose_address_briefly(test);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_LINK_DOWN])));
	KUNIT_EXPECT_NE(test, rig.a->stamp, stamp);
}

static void only_a_new_mac_address_closes(struct kunit *test)
{
	struct fake_id *id;

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	id = id_of(rig_conn(rig.a));
	fake_event(id, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT, NULL, 0);
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, dials(), 1);

	fake.neighbour_moved = true;
	fake_event(id, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT, NULL, 0);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_UNREACHABLE])));
}

static void a_registration_bears_retransmission(struct kunit *test)
{
	fake.device.ops.driver_id = RDMA_DRIVER_RXE;
	rig_start(test, 8, 8);
	saturate(test, 40000);
	KUNIT_EXPECT_TRUE(test, eventually(!atomic_read(&fake.valid_keys)));
}

static void failed_connects_back_off(struct kunit *test)
{
	unsigned long start = jiffies;
	int i;

	rig_start(test, 8, 8);
	for (i = 0; i < 5; i++) {
		struct trip *trip = put(test, NID_PLAYED);

		EXPECT_OUTCOME(test, trip->sent, O2IB_NO_LISTENER, 0);
	}
	KUNIT_EXPECT_GE(test, jiffies_to_msecs(jiffies - start), 125 + 250 + 500 + 1000);
	KUNIT_EXPECT_EQ(test, dials(), 5);
	KUNIT_EXPECT_EQ(test, o2ib_dial_pause_ms(UINT_MAX), O2IB_MAX_PAUSE_MS);
	KUNIT_EXPECT_TRUE(test, rig_no_conns());
}

static void a_missed_arp_answer_costs_little(struct kunit *test)
{
	struct trip *trip;

	fake.silent_cm = true;
	rig_start(test, 8, 8);
	trip = put(test, NID_B);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(fake.resolve_ms)));
	KUNIT_EXPECT_LE(test, fake.resolve_ms, 500);

	/* An answer that is only slow still has all of its time. */
	fake.silent_cm = false;
	fake_event(fake.newest_id, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT, NULL, 0);
	EXPECT_OUTCOME(test, trip->sent, O2IB_OK, 0);
	KUNIT_EXPECT_EQ(test, fake.resolve_ms, 5000);
}

static void peer_lost(struct o2ib_ni *ni, u64 peer, time64_t last_heard)
{
	rig_check_upcall_context();
	rig.lost_peer = peer;
	rig.last_heard = last_heard;
	atomic_inc(&rig.losses);
}

static void break_first_conn(struct kunit *test, int count)
{
	struct ib_qp *qp = rig_conn(rig.a)->qp;

	fake_fail_qp(qp, IB_WC_WR_FLUSH_ERR);
	KUNIT_ASSERT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_BROKEN]) == count));
}

static void only_the_last_failure_loses_a_peer(struct kunit *test)
{
	struct o2ib_tunables tunables = { .conns_per_peer = 2, .tos = -1 };
	time64_t start = ktime_get_seconds();
	struct o2ib_peer_info info = {};
	struct o2ib_why why;

	rig_start(test, 8, 8);
	o2ib_ni_enable_failover(rig.a, peer_lost);
	rig_check_traffic(test);
	o2ib_disconnect(rig.b, NID_A);
	KUNIT_ASSERT_TRUE(test, rig_no_conns());

	o2ib_ni_retune(rig.a, &tunables, &why);
	rig_check_traffic(test);
	KUNIT_ASSERT_TRUE(test, eventually(!o2ib_peer_query(rig.a, 0, &info) &&
					   info.connections == 2));
	break_first_conn(test, 1);
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.losses), 0);

	break_first_conn(test, 2);
	KUNIT_ASSERT_TRUE(test, rig_no_conns() && eventually(atomic_read(&rig.losses)));
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.losses), 1);
	KUNIT_EXPECT_EQ(test, rig.lost_peer, NID_B);
	KUNIT_EXPECT_GE(test, rig.last_heard, start);
}

static void a_repeated_send_loses_no_peer(struct kunit *test)
{
	o2ib_params.replay = 1;
	rig_start(test, 8, 8);
	o2ib_ni_enable_failover(rig.b, peer_lost);
	rig_check_traffic(test);
	o2ib_conn_close(rig_conn(rig.b), O2IB_OUT_OF_SEQUENCE);
	KUNIT_ASSERT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_DISCONNECTED])));
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.losses), 0);
}

static void a_failed_attempt_loses_a_peer_once(struct kunit *test)
{
	struct trip *trips[3];
	int i;

	rig_start(test, 8, 8);
	o2ib_ni_enable_failover(rig.a, peer_lost);
	set_carrier(test, false);
	for (i = 0; i < ARRAY_SIZE(trips); i++)
		trips[i] = put(test, NID_PLAYED);
	set_carrier(test, true);
	for (i = 0; i < ARRAY_SIZE(trips); i++)
		EXPECT_OUTCOME(test, trips[i]->sent, O2IB_NO_LISTENER, 0);
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.losses), 1);
	KUNIT_EXPECT_EQ(test, rig.last_heard, 0);
}

static void failing_over_shortens_a_connect(struct kunit *test)
{
	struct o2ib_conn *conn;
	struct o2ib_peer *peer;
	struct trip *trip;

	fake.silent_cm = true;
	rig_start(test, 8, 8);
	o2ib_ni_enable_failover(rig.a, peer_lost);
	trip = put(test, NID_B);
	KUNIT_ASSERT_TRUE(test, eventually(conn = rig_conn(rig.a)));
	KUNIT_EXPECT_EQ(test, (o2ib_lane_of(conn)->handshake_deadline - conn->created) / HZ, 15);
	o2ib_disconnect(rig.a, NID_B);

	set_carrier(test, false);
	trip = put(test, NID_B);
	peer = o2ib_peer_lock_or_add(rig.a, NID_B);
	list_first_entry(&peer->waiting, struct o2ib_op, attempt.entry)->attempt.started -= 15 * HZ;
	o2ib_peer_unlock(peer);
	EXPECT_OUTCOME(test, trip->sent, O2IB_LINK_DOWN, 0);
}

static void slow_teardown(struct work_struct *work)
{
	wait_for_completion_timeout(&rig.unblock, 20 * HZ);
}

static void start_as_an_upcall(struct work_struct *work)
{
	struct o2ib_why why;

	rig.a = rig_try_ni("a", 8, &why);
}

static void a_link_comes_up_while_teardowns_are_stuck(struct kunit *test)
{
	static DECLARE_WORK(teardown, slow_teardown);
	static DECLARE_WORK(start, start_as_an_upcall);

	workqueue_set_max_active(o2ib_control_wq, 1);
	queue_work(o2ib_control_wq, &teardown);
	queue_work(o2ib_data_wq, &start);
	flush_work(&start);
	KUNIT_EXPECT_FALSE(test, IS_ERR(rig.a));
	KUNIT_EXPECT_TRUE(test, work_busy(&teardown));

	complete_all(&rig.unblock);
	flush_work(&teardown);
	workqueue_set_max_active(o2ib_control_wq, WQ_DFL_ACTIVE);
}

static struct kunit_case network_cases[] = {
	KUNIT_CASE_SLOW(a_flap_closes_nothing),
	KUNIT_CASE_SLOW(a_dial_waits_for_the_carrier),
	KUNIT_CASE_SLOW(a_goodbye_waits_for_the_carrier),
	KUNIT_CASE_SLOW(a_goodbye_holds_up_no_removal),
	KUNIT_CASE_SLOW(a_goodbye_holds_up_no_unloading),
	KUNIT_CASE_SLOW(only_roce_closes_with_its_address),
	KUNIT_CASE_SLOW(only_a_new_mac_address_closes),
	KUNIT_CASE_SLOW(a_registration_bears_retransmission),
	KUNIT_CASE_SLOW(failed_connects_back_off),
	KUNIT_CASE_SLOW(a_missed_arp_answer_costs_little),
	KUNIT_CASE_SLOW(only_the_last_failure_loses_a_peer),
	KUNIT_CASE_SLOW(a_repeated_send_loses_no_peer),
	KUNIT_CASE_SLOW(a_failed_attempt_loses_a_peer_once),
	KUNIT_CASE_SLOW(failing_over_shortens_a_connect),
	KUNIT_CASE_SLOW(a_link_comes_up_while_teardowns_are_stuck),
	{}
};

RIG_SUITE("o2iblnd_network", network_cases);
