// SPDX-License-Identifier: GPL-2.0
#include "rig.h"

#include <linux/module.h>

#include "observer.h"
#include "portals/nets.h"

struct rig rig;
struct o2ib_params o2ib_params;

void o2ib_observe_iface_added(struct o2ib_iface *iface) {}
void o2ib_observe_iface_removed(struct o2ib_iface *iface) {}
void o2ib_observe_peer_added(struct o2ib_peer *peer) {}
void o2ib_observe_peer_removed(struct o2ib_peer *peer) {}

void o2ib_observe_lane_added(struct o2ib_lane *lane)
{
	WRITE_ONCE(rig.newest_conn, &lane->conn);
}

void o2ib_observe_lane_removed(struct o2ib_lane *lane)
{
	atomic_inc(&rig.closed[lane->conn.reason]);
}

void o2ib_observe_refusal(u64 local_nid, u64 peer_nid, enum o2ib_reason reason)
{
	atomic_inc(&rig.refused[reason]);
}

enum o2ib_fate o2ib_observe_arrival(const struct o2ib_conn *conn,
				    const struct o2ib_hdr *hdr)
{
	return O2IB_FATE_DELIVER;
}

void rig_check_upcall_context(void)
{
	struct work_struct *work = current_work();

	might_sleep();
	/*
	 * KASAN objects if the item has been freed. Its memory could then become
	 * another item, which the workqueue would keep waiting for this upcall.
	 */
	if (work)
		READ_ONCE(work->func);
	/* The two that lockdep counts are the workqueue and the work item. */
	if (lockdep_depth(current) > 2)
		fake_violation("an upcall was made under a lock");
}

static int deliver(struct o2ib_ni *ni, struct o2ib_delivery *delivery,
		   const struct o2ib_arrival *arrival)
{
	struct trip *trip = (void *)(uintptr_t)le64_to_cpu(arrival->hdr->match_bits);
	struct iov_iter none = {};

	rig_check_upcall_context();
	if (arrival->hdr == delivery->msg.hdr)
		fake_violation("the header lies in a buffer that the answer reposts");
	WRITE_ONCE(trip->order, atomic_inc_return(&rig.deliveries));
	if (current_work() != &o2ib_lane_of(delivery->conn)->worker)
		atomic_inc(&rig.by_helpers);
	if (rig.delivery_ms)
		usleep_range(rig.delivery_ms * USEC_PER_MSEC, rig.delivery_ms * USEC_PER_MSEC + 100);
	switch (trip->manner) {
	case REFUSE:
		return trip->refusal;
	case DISCARD:
		o2ib_discard(delivery);
		break;
	case PARK:
		WRITE_ONCE(trip->parked, delivery);
		break;
	case BLOCK:
		wait_for_completion(&rig.unblock);
		fallthrough;
	case TAKE:
		o2ib_receive(delivery, trip->pages ? &trip->pages->iter : &none,
			     &trip->received);
	}
	return 0;
}

static void finish(struct o2ib_ni *ni, void *token,
		   const struct o2ib_result *result)
{
	struct outcome *outcome = token;
	bool blocks = outcome->blocks;

	rig_check_upcall_context();
	outcome->result = *result;
	outcome->valid_keys = atomic_read(&fake.valid_keys);
	if (atomic_inc_return(&outcome->finishes) != 1)
		fake_violation("a message finished twice");
	if (blocks)
		wait_for_completion(&rig.unblock);
}

static void link_changed(struct o2ib_ni *ni, bool up)
{
	rig_check_upcall_context();
	atomic_inc(&rig.link_changes);
}

struct o2ib_ni *rig_try_ni(const char *name, int depth, struct o2ib_why *why)
{
	static const struct o2ib_upcalls upcalls = {
		"rig", deliver, finish, link_changed
	};
	struct o2ib_ni_config config = {
		.net = o2ib_make_net(0),
		.ifname = name,
		.netns = &init_net,
		.upcalls = &upcalls,
		.context = &rig,
	};

	o2ib_default_tunables(&config.tunables);
	config.tunables.peer_credits = depth;
	return o2ib_ni_create(&config, why);
}

void rig_start(struct kunit *test, int depth_a, int depth_b)
{
	struct o2ib_why why;

	rig.a = rig_try_ni("a", depth_a, &why);
	KUNIT_ASSERT_FALSE_MSG(test, IS_ERR(rig.a), "%s", why.s);
	rig.b = rig_try_ni("b", depth_b, &why);
	KUNIT_ASSERT_FALSE_MSG(test, IS_ERR(rig.b), "%s", why.s);
}

struct trip *rig_trip(struct kunit *test, enum manner manner, struct area *pages)
{
	struct trip *trip = kunit_kzalloc(test, sizeof(*trip), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, trip);
	trip->manner = manner;
	trip->pages = pages;
	return trip;
}

/* A GET asks for the optimised form. @pages may be NULL. */
void rig_send(struct kunit *test, struct o2ib_ni *from, u64 to,
	      enum o2ib_hdr_type type, struct area *pages, struct trip *trip)
{
	struct o2ib_message message = {
		.peer = to,
		.hdr.dst_nid = cpu_to_le64(to),
		.hdr.type = cpu_to_le32(type),
		.hdr.match_bits = cpu_to_le64((uintptr_t)trip),
		.full_reply = true,
		.token = &trip->sent,
		.reply_token = &trip->reply,
	};
	__le32 length = cpu_to_le32(pages ? iov_iter_count(&pages->iter) : 0);

	if (pages)
		message.data = pages->iter;
	if (type == O2IB_HDR_GET)
		message.hdr.get.sink_length = length;
	else
		message.hdr.payload_length = length;
	KUNIT_ASSERT_EQ(test, o2ib_send_with(from, &message, trip->senders_mapper), 0);
}

void rig_expect(struct kunit *test, struct outcome *outcome,
		enum o2ib_reason reason, u32 length, const char *name, int line)
{
	KUNIT_ASSERT_TRUE_MSG(test, finished(*outcome), "%s, line %d", name, line);
	KUNIT_EXPECT_STREQ_MSG(test, outcome->result.cause,
			       o2ib_reasons[reason].text, "%s, line %d", name, line);
	KUNIT_EXPECT_EQ_MSG(test, outcome->result.length, length, "%s, line %d",
			    name, line);
}

/* Whatever went before, a PUT from A to B now works. */
void rig_check_traffic(struct kunit *test)
{
	struct area *source = area_new(test, PAGES, 1, 9000);
	struct trip *trip = rig_trip(test, TAKE, area_new(test, PAGES, 2, 9000));

	area_fill(source, 1);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, source, trip);
	EXPECT_OUTCOME(test, trip->sent, O2IB_OK, 9000);
	EXPECT_OUTCOME(test, trip->received, O2IB_OK, 9000);
	KUNIT_EXPECT_TRUE(test, area_holds(trip->pages, 1, 9000));
	area_free(test, source);
	area_free(test, trip->pages);
}

/* Its first connection, which the test must know to be staying. */
struct o2ib_conn *rig_conn(struct o2ib_ni *ni)
{
	struct o2ib_lane *lane = NULL;
	unsigned long addr = 0;
	struct o2ib_peer *peer;

	guard(rcu)();
	peer = xa_find(&ni->peers, &addr, ULONG_MAX, XA_PRESENT);
	if (peer)
		lane = list_first_or_null_rcu(&peer->lanes, struct o2ib_lane, entry);
	return lane ? &lane->conn : NULL;
}

bool rig_no_conns(void)
{
	return eventually(!atomic_read(&o2ib_objects.conns) &&
			  !atomic_read(&o2ib_objects.peers));
}

int rig_init(struct kunit *test)
{
	memset(&rig, 0, sizeof(rig));
	init_completion(&rig.unblock);
	o2ib_params = (struct o2ib_params) {
		.tunables = { .peer_credits = 8, .conns_per_peer = 1, .tos = -1 },
		.service = 987,
		.timeout = 60,
		.keepalive = 100,
		.use_privileged_port = 1,
		.max_conns = 100,
		.max_peer_conns = 100,
		.max_half_open = 100,
		.max_queued = 1000,
		.max_regions = 1000,
		.max_inline = O2IB_MAX_INLINE,
	};
	fake_reset();
	return 0;
}

static void stop(struct kunit *test, struct o2ib_ni *ni)
{
	if (IS_ERR_OR_NULL(ni))
		return;
	kref_get(&ni->ref);
	o2ib_ni_destroy(ni);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(ni, O2IB_STAT_ACCEPTED),
			o2ib_ni_stat(ni, O2IB_STAT_FINISHED));
	kref_put(&ni->ref, o2ib_iface_release);
}

/* Every test also shows that nothing is left, and that no rule was broken. */
void rig_exit(struct kunit *test)
{
	complete_all(&rig.unblock);
	fake_release_destroy();
	stop(test, rig.a);
	stop(test, rig.b);
	o2ib_nets_del_all();

	KUNIT_EXPECT_TRUE(test, eventually(!atomic_read(&o2ib_objects.conn_records)));
	KUNIT_EXPECT_NULL(test, memchr_inv(&o2ib_objects, 0, sizeof(o2ib_objects)));
	KUNIT_EXPECT_EQ(test, atomic_read(&fake.objects), 0);
	KUNIT_EXPECT_EQ_MSG(test, atomic_read(&fake.violations), 0, "first: %s",
			    fake.first_violation);
	fake_reset();
}

int rig_suite_init(struct kunit_suite *suite)
{
	return o2ib_transport_init() ?: o2ib_portals_init();
}

void rig_suite_exit(struct kunit_suite *suite)
{
	o2ib_portals_exit();
	o2ib_transport_exit();
}

MODULE_DESCRIPTION("KUnit tests of o2iblnd");
MODULE_LICENSE("GPL");
