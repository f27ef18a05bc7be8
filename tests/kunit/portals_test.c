// SPDX-License-Identifier: GPL-2.0
/* Matching and events, through o2iblnd.h. */
#include "rig.h"

#include <linux/random.h>
#include <o2iblnd/o2iblnd.h>

#include "portals/match.h"
#include "portals/nets.h"
#include "portals/portals.h"

#define PUT		O2IB_BUFFER_PUT
#define GET		O2IB_BUFFER_GET
#define REMOTE		O2IB_BUFFER_REMOTE_OFFSET
#define TRUNCATE	O2IB_BUFFER_TRUNCATE
#define PORTAL		9
/* For a request that nothing will answer. */
#define SHORT_MS	200

/* Each line changes a matching @offer of 100 bytes, or what is @wanted. */
#define EXPECT_MATCH(change, verdict, at, bytes) do {			\
	struct o2ib_offer offer = {					\
		.config = { .match_bits = 0xf0, .flags = PUT, .data.count = 100 } \
	};								\
	struct o2ib_wanted wanted = { PUT, NID_A, 12345, PORTAL, 0xf0, 30, 10 }; \
	struct o2ib_extent range = {};					\
									\
	change;								\
	KUNIT_EXPECT_EQ_MSG(test, o2ib_match(&offer, &wanted, &range),	\
			    O2IB_MATCH_##verdict, "%s", #change);	\
	if (O2IB_MATCH_##verdict == O2IB_MATCH_TAKEN)			\
		KUNIT_EXPECT_TRUE_MSG(test, range.offset == (at) &&	\
				      range.length == (bytes), "%s", #change); \
} while (0)

static void match_filters(struct kunit *test)
{
	EXPECT_MATCH(wanted.operation = GET, NEXT, 0, 0);
	EXPECT_MATCH(wanted.match_bits |= 1ULL << 63, NEXT, 0, 0);
	EXPECT_MATCH((wanted.match_bits = 0xf3, offer.config.ignore_bits = 3), TAKEN, 0, 10);
	EXPECT_MATCH((wanted.match_bits = 0xf7, offer.config.ignore_bits = 3), NEXT, 0, 0);
	EXPECT_MATCH(offer.config.source_nid = NID_A, TAKEN, 0, 10);
	EXPECT_MATCH(offer.config.source_nid = NID_B, NEXT, 0, 0);
	EXPECT_MATCH(offer.config.source_pid = O2IB_PID_ANY, TAKEN, 0, 10);
	EXPECT_MATCH(offer.config.source_pid = 1, NEXT, 0, 0);
	EXPECT_MATCH((offer.config.uses = 2, offer.used = 2), NEXT, 0, 0);
}

static void match_ranges(struct kunit *test)
{
	EXPECT_MATCH(offer.running_offset = 90, TAKEN, 90, 10);
	EXPECT_MATCH(offer.running_offset = 91, DROP, 0, 0);
	EXPECT_MATCH(offer.running_offset = 100, NEXT, 0, 0);
	EXPECT_MATCH((offer.running_offset = 91, offer.config.flags |= TRUNCATE), TAKEN, 91, 9);
	EXPECT_MATCH(offer.config.flags |= REMOTE, TAKEN, 30, 10);
	EXPECT_MATCH((offer.config.flags |= REMOTE | TRUNCATE, wanted.offset = 100),
		     TAKEN, 100, 0);
	EXPECT_MATCH((offer.config.flags |= REMOTE | TRUNCATE, wanted.offset = ~0U),
		     DROP, 0, 0);
	EXPECT_MATCH((offer.config.flags |= TRUNCATE, offer.config.data.count = SZ_4M,
		      wanted.length = ~0U), TAKEN, 0, O2IB_MTU);
}

struct log {
	atomic_t count;
	struct o2ib_event events[4];
	bool ended;
};

static void record(const struct o2ib_event *event)
{
	struct log *log = event->context;

	log->events[atomic_fetch_inc(&log->count) % 4] = *event;
	if (log->ended)
		fake_violation("an event after the last");
	if (event->last)
		WRITE_ONCE(log->ended, true);
}

static struct log *new_log(struct kunit *test)
{
	struct log *log = kunit_kzalloc(test, sizeof(*log), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, log);
	return log;
}

static struct o2ib_endpoint *open_endpoint(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = o2ib_open(record);

	KUNIT_ASSERT_FALSE(test, IS_ERR(endpoint));
	return endpoint;
}

/* Runs a request to its end, and returns its last event. */
static const struct o2ib_event *run(struct kunit *test,
				    struct o2ib_endpoint *endpoint, bool put,
				    struct o2ib_request request)
{
	struct log *log = new_log(test);

	request.nid = request.nid ?: O2IB_NID_LO;
	request.portal = PORTAL;
	request.context = log;
	KUNIT_ASSERT_EQ(test, (put ? o2ib_put : o2ib_get)(endpoint, &request), 0);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(log->ended)));
	KUNIT_EXPECT_EQ(test, log->events[0].type, O2IB_EVENT_SENT);
	return &log->events[atomic_read(&log->count) - 1];
}

#define EXPECT_EVENT(event, kind, code, bytes) do {			\
	const struct o2ib_event *e = event;				\
									\
	KUNIT_EXPECT_EQ(test, e->type, O2IB_EVENT_##kind);		\
	KUNIT_EXPECT_EQ(test, e->result.error, code);			\
	KUNIT_EXPECT_EQ(test, e->result.length, bytes);			\
} while (0)

static void put_and_get_to_oneself(struct kunit *test)
{
	struct area *ours = area_new(test, GAPS, 1, 9000);
	struct area *posted = area_new(test, CONTIGUOUS, 5, 8100);
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct log *log = new_log(test);
	struct o2ib_buffer_config config = {
		.portal = PORTAL, .flags = PUT | GET | REMOTE | TRUNCATE,
		.data = posted->iter, .context = log,
	};
	struct o2ib_request request = {
		.offset = 100, .hdr_data = 42, .flags = O2IB_REQUEST_ACK,
		.data = ours->iter,
	};

	KUNIT_ASSERT_FALSE(test, IS_ERR(o2ib_post(endpoint, &config)));
	area_fill(ours, 5);
	EXPECT_EVENT(run(test, endpoint, true, request), ACK, 0, 8000);
	EXPECT_EVENT(&log->events[0], PUT, 0, 8000);
	KUNIT_EXPECT_EQ(test, log->events[0].hdr_data, 42);
	KUNIT_EXPECT_EQ(test, log->events[0].requested, 9000);
	KUNIT_EXPECT_EQ(test, log->events[0].offset, 100);

	KUNIT_EXPECT_TRUE(test, area_holds(ours, 5, 9000));
	request.flags = O2IB_REQUEST_FULL_REPLY;
	EXPECT_EVENT(run(test, endpoint, false, request), REPLY, 0, 8000);
	EXPECT_EVENT(&log->events[1], GET, 0, 8000);
	KUNIT_EXPECT_TRUE(test, area_holds(ours, 5, 8000));
	iov_iter_advance(&posted->iter, 100);
	KUNIT_EXPECT_TRUE(test, area_holds(posted, 5, 8000));

	o2ib_close(endpoint);
	EXPECT_EVENT(&log->events[2], UNLINKED, 0, 0);
}

static void buffers_match_in_order_until_unlinked(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct log *once = new_log(test), *silent = new_log(test);
	struct o2ib_buffer_config config = {
		.portal = PORTAL, .flags = PUT, .uses = 1, .context = once,
	};
	struct o2ib_request acked = { .flags = O2IB_REQUEST_ACK };
	struct o2ib_buffer *first = o2ib_post(endpoint, &config), *second;

	config.uses = 0;
	config.flags |= O2IB_BUFFER_NO_ACK;
	config.context = silent;
	second = o2ib_post(endpoint, &config);

	EXPECT_EVENT(run(test, endpoint, true, acked), ACK, 0, 0);
	acked.timeout_ms = SHORT_MS;
	EXPECT_EVENT(run(test, endpoint, true, acked), ACK, -ETIMEDOUT, 0);
	EXPECT_EVENT(run(test, endpoint, true, (struct o2ib_request){}), SENT, 0, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&once->count), 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&silent->count), 2);

	o2ib_unlink(first);
	o2ib_unlink(second);
	run(test, endpoint, true, (struct o2ib_request){});
	KUNIT_EXPECT_TRUE(test, eventually(once->ended && silent->ended));
	KUNIT_EXPECT_EQ(test, atomic_read(&silent->count), 3);
	o2ib_close(endpoint);
}

static void bad_calls_are_refused(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct o2ib_buffer_config config = { .flags = PUT };
	struct o2ib_request request = { .nid = NID_B, .portal = O2IB_PORTALS };

	KUNIT_EXPECT_EQ(test, PTR_ERR(o2ib_open(NULL)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(o2ib_post(endpoint, &config)), -EINVAL);
	config = (struct o2ib_buffer_config) { .portal = PORTAL };
	KUNIT_EXPECT_EQ(test, PTR_ERR(o2ib_post(endpoint, &config)), -EINVAL);

	KUNIT_EXPECT_EQ(test, o2ib_put(endpoint, &request), -EINVAL);
	request.portal = PORTAL;
	KUNIT_EXPECT_EQ(test, o2ib_put(endpoint, &request), -ENETUNREACH);
	request.flags = O2IB_REQUEST_ACK;
	KUNIT_EXPECT_EQ(test, o2ib_get(endpoint, &request), -EINVAL);
	request.data = area_new(test, CONTIGUOUS, 0, O2IB_MTU + 1)->iter;
	KUNIT_EXPECT_EQ(test, o2ib_put(endpoint, &request), -EMSGSIZE);
	o2ib_close(endpoint);
}

static void add_net(struct kunit *test, u16 number, const char *ifname)
{
	struct o2ib_ni_config config = {
		.net = o2ib_make_net(number), .ifname = ifname, .netns = &init_net,
	};
	struct o2ib_why why;

	o2ib_default_tunables(&config.tunables);
	KUNIT_ASSERT_EQ(test, o2ib_net_add(&config, &why), 0);
}

/* A is the portals layer's, and B the rig's, which sees raw headers. */
static void start_portals_and_rig(struct kunit *test)
{
	struct o2ib_why why;

	add_net(test, 0, "a");
	rig.b = rig_try_ni("b", 8, &why);
	KUNIT_ASSERT_FALSE(test, IS_ERR(rig.b));
}

static void a_gateway_gets_no_direct_get(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct trip *trip = rig_trip(test, PARK, NULL);
	struct log *log = new_log(test);
	struct o2ib_request request = {
		.nid = 0x00020000c0000201, .gateway = NID_B,
		.match_bits = (uintptr_t)trip, .flags = O2IB_REQUEST_FULL_REPLY,
		.data = area_new(test, PAGES, 0, 8192)->iter, .context = log,
	};

	start_portals_and_rig(test);
	KUNIT_ASSERT_EQ(test, o2ib_get(endpoint, &request), 0);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->parked)));
	KUNIT_EXPECT_EQ(test, trip->parked->msg.type, O2IB_IMMEDIATE);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(trip->parked->msg.hdr->dst_nid), request.nid);
	o2ib_discard(trip->parked);
	o2ib_close(endpoint);
	EXPECT_EVENT(&log->events[1], REPLY, -ECANCELED, 0);
}

static void deadlines_and_closing_need_no_peer(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct trip *trip = rig_trip(test, PARK, NULL);
	struct log *log = new_log(test);
	struct o2ib_request request = {
		.nid = NID_B, .match_bits = (uintptr_t)trip, .context = log,
		.flags = O2IB_REQUEST_FULL_REPLY,
		.data = area_new(test, PAGES, 0, 8192)->iter,
	};

	start_portals_and_rig(test);
	KUNIT_ASSERT_EQ(test, o2ib_get(endpoint, &request), 0);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->parked)));
	KUNIT_EXPECT_EQ(test, atomic_read(&fake.valid_keys), 1);
	o2ib_close(endpoint);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake.valid_keys), 0);
	EXPECT_EVENT(&log->events[0], SENT, -ECANCELED, 0);
	o2ib_discard(trip->parked);
	KUNIT_ASSERT_TRUE(test, rig_no_conns());

	fake.silent_cm = true;
	endpoint = open_endpoint(test);
	request.timeout_ms = SHORT_MS;
	EXPECT_EVENT(run(test, endpoint, false, request), SENT, -EHOSTUNREACH, 0);
	o2ib_close(endpoint);
}

static void requests_need_no_free_memory(struct kunit *test)
{
	struct area *posted = area_new(test, PAGES, 0, O2IB_MTU);
	struct area *ours = area_new(test, PAGES, 0, O2IB_MTU);
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct o2ib_buffer_config config = {
		.portal = PORTAL, .flags = PUT | GET | REMOTE,
		.data = posted->iter, .context = new_log(test),
	};
	struct o2ib_request request = { .flags = O2IB_REQUEST_ACK, .data = ours->iter };
	int i;

	KUNIT_ASSERT_FALSE(test, IS_ERR(o2ib_post(endpoint, &config)));
	area_fill(ours, 5);
	WRITE_ONCE(fake.out_of_memory, true);
	EXPECT_EVENT(run(test, endpoint, true, request), ACK, 0, O2IB_MTU);
	KUNIT_EXPECT_TRUE(test, area_holds(posted, 5, O2IB_MTU));

	/* The records go back to the reserve. */
	request = (struct o2ib_request) { .data = area_new(test, PAGES, 0, 8)->iter };
	for (i = 0; i < 2 * O2IB_RESERVED_TRANSFERS; i++)
		EXPECT_EVENT(run(test, endpoint, false, request), REPLY, 0, 8);
	WRITE_ONCE(fake.out_of_memory, false);
	o2ib_close(endpoint);
}

static void pinging_oneself(struct kunit *test)
{
	struct o2ib_result result;
	u64 nids[4];

	KUNIT_EXPECT_EQ(test, o2ib_ping(NID_A, 0, nids, 4, &result), -ENETUNREACH);
	start_portals_and_rig(test);
	KUNIT_EXPECT_EQ(test, o2ib_ping(NID_A, 0, nids, 4, &result), 2);
	KUNIT_EXPECT_EQ(test, nids[1], NID_A);
	KUNIT_EXPECT_EQ(test, o2ib_ping(NID_PLAYED, 0, nids, 4, &result), -ECONNREFUSED);
	KUNIT_EXPECT_EQ(test, result.blame, O2IB_BLAME_REMOTE);
	KUNIT_EXPECT_EQ(test, o2ib_net_del(o2ib_make_net(0), "b"), -ENOENT);
	KUNIT_EXPECT_EQ(test, o2ib_net_del(o2ib_make_net(0), "a"), 0);
}

static void a_ping_lists_every_nid_once(struct kunit *test)
{
	u64 other = o2ib_make_nid(o2ib_make_net(1), ADDR_A), nids[4];
	struct o2ib_result result;

	KUNIT_EXPECT_EQ(test, o2ib_ping(O2IB_NID_LO, 0, nids, 4, &result), 1);
	add_net(test, 0, "a");
	add_net(test, 1, "a");
	KUNIT_ASSERT_EQ(test, o2ib_ping(O2IB_NID_LO, 0, nids, 4, &result), 3);
	KUNIT_EXPECT_TRUE(test, nids[0] == O2IB_NID_LO && nids[1] == NID_A && nids[2] == other);

	nids[1] = 0;
	KUNIT_EXPECT_EQ(test, o2ib_list_nids(nids, 1), 2);
	KUNIT_EXPECT_TRUE(test, nids[0] == NID_A && !nids[1]);
	KUNIT_EXPECT_EQ(test, o2ib_ping_from(other, NID_B, 0, nids, 4, &result), -ENETUNREACH);
}

/* Without the minimum, the third request would be dropped, and every one after it. */
static void a_nearly_full_buffer_makes_way(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct log *first = new_log(test), *second = new_log(test);
	struct o2ib_buffer_config config = {
		.portal = PORTAL, .flags = PUT | O2IB_BUFFER_MIN_FREE | O2IB_BUFFER_AUTO_UNLINK,
		.data = area_new(test, PAGES, 0, 250)->iter, .context = first, .min_free = 251,
	};
	struct o2ib_request request = {
		.flags = O2IB_REQUEST_ACK, .data = area_new(test, PAGES, 0, 100)->iter,
	};
	int i;

	KUNIT_EXPECT_EQ(test, PTR_ERR(o2ib_post(endpoint, &config)), -EINVAL);
	config.min_free = 100;
	o2ib_post(endpoint, &config);
	config.flags = PUT;
	config.min_free = 250;
	config.context = second;
	o2ib_post(endpoint, &config);

	for (i = 0; i < 4; i++)
		EXPECT_EVENT(run(test, endpoint, true, request), ACK, 0, 100);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(first->ended)));
	EXPECT_EVENT(&first->events[2], UNLINKED, 0, 0);
	/* Without its flag, the field meant nothing. */
	KUNIT_EXPECT_EQ(test, second->events[1].offset, 100);
	o2ib_close(endpoint);
}

static struct log *start_put(struct kunit *test, struct o2ib_endpoint *endpoint, u64 nid,
			     u64 hdr_data)
{
	struct o2ib_request request = {
		.nid = nid, .portal = PORTAL, .hdr_data = hdr_data, .flags = O2IB_REQUEST_ACK,
		.context = new_log(test),
	};

	KUNIT_ASSERT_EQ(test, o2ib_put(endpoint, &request), 0);
	return request.context;
}

/* As the rig's B sends it, since both of a node's own NIDs would loop back. */
static void put_from_b(struct kunit *test, u64 hdr_data)
{
	struct outcome *sent = &rig_trip(test, DISCARD, NULL)->sent;
	struct o2ib_message message = {
		.peer = NID_A, .token = sent,
		.hdr.dst_nid = cpu_to_le64(NID_A), .hdr.type = cpu_to_le32(O2IB_HDR_PUT),
		.hdr.put.portal = cpu_to_le32(PORTAL), .hdr.put.hdr_data = hdr_data,
	};

	memset(&message.hdr.handle, 0xff, sizeof(message.hdr.handle));
	KUNIT_ASSERT_EQ(test, o2ib_send(rig.b, &message), 0);
	EXPECT_OUTCOME(test, *sent, O2IB_OK, 0);
}

static void held_requests_wait_in_order_within_a_bound(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test), *other = open_endpoint(test);
	struct log *log = new_log(test);
	struct o2ib_buffer_config config = { .portal = PORTAL, .flags = PUT, .context = log };
	int i;

	start_portals_and_rig(test);
	KUNIT_ASSERT_EQ(test, o2ib_hold_requests(endpoint, PORTAL, 2), 0);
	KUNIT_EXPECT_EQ(test, o2ib_hold_requests(other, PORTAL, 2), -EBUSY);
	for (i = 1; i <= 3; i++)
		put_from_b(test, i);
	/* The third is dropped at once, and its credit is owed. */
	msleep(500);
	o2ib_unlink(o2ib_post(other, &(struct o2ib_buffer_config) {
		.portal = PORTAL, .match_bits = 1, .flags = PUT, .context = new_log(test) }));
	o2ib_post(endpoint, &config);
	KUNIT_ASSERT_TRUE(test, eventually(atomic_read(&log->count) == 2));
	put_from_b(test, 4);
	KUNIT_ASSERT_TRUE(test, eventually(atomic_read(&log->count) == 3));
	KUNIT_EXPECT_EQ(test, log->events[0].hdr_data, 1);
	KUNIT_EXPECT_EQ(test, log->events[1].hdr_data, 2);
	KUNIT_EXPECT_EQ(test, log->events[2].hdr_data, 4);
	o2ib_close(endpoint);

	/* rig_exit() would find the delivery if closing left it unanswered. */
	KUNIT_EXPECT_EQ(test, o2ib_hold_requests(other, PORTAL, 2), 0);
	put_from_b(test, 5);
	msleep(200);
	o2ib_nets_del_all();
	o2ib_close(other);
}

static void a_held_request_can_be_cancelled_alone(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct o2ib_buffer_config config = { .portal = PORTAL, .flags = PUT, .context = new_log(test) };
	struct log *doomed, *spared;

	KUNIT_ASSERT_EQ(test, o2ib_hold_requests(endpoint, PORTAL, 9), 0);
	doomed = start_put(test, endpoint, O2IB_NID_LO, 1);
	spared = start_put(test, endpoint, O2IB_NID_LO, 2);
	KUNIT_EXPECT_EQ(test, o2ib_cancel(endpoint, doomed), 1);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(doomed->ended)));
	EXPECT_EVENT(&doomed->events[1], ACK, -ECANCELED, 0);
	KUNIT_EXPECT_EQ(test, o2ib_cancel(endpoint, doomed), 0);

	o2ib_post(endpoint, &config);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(spared->ended)));
	EXPECT_EVENT(&spared->events[1], ACK, 0, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&((struct log *)config.context)->count), 1);
	o2ib_close(endpoint);
}

static void only_a_watcher_hears_of_links_and_peers(struct kunit *test)
{
	struct o2ib_endpoint *watcher = open_endpoint(test), *plain = open_endpoint(test);
	struct log *log = new_log(test), *request;

	o2ib_watch(watcher, log);
	add_net(test, 0, "a");
	KUNIT_ASSERT_TRUE(test, eventually(atomic_read(&log->count) == 1));
	request = start_put(test, plain, NID_PLAYED, 0);
	KUNIT_ASSERT_TRUE(test, eventually(atomic_read(&log->count) == 2 && READ_ONCE(request->ended)));
	fake_device_event(IB_EVENT_DEVICE_FATAL);
	KUNIT_ASSERT_TRUE(test, eventually(atomic_read(&log->count) == 3));
	o2ib_close(watcher);
	o2ib_close(plain);

	KUNIT_EXPECT_TRUE(test, log->events[0].type == O2IB_EVENT_LINK_UP && log->events[0].nid == NID_A);
	KUNIT_EXPECT_TRUE(test, log->events[1].type == O2IB_EVENT_PEER_LOST &&
			  log->events[1].nid == NID_PLAYED);
	KUNIT_EXPECT_EQ(test, log->events[2].type, O2IB_EVENT_LINK_DOWN);
}

static void a_miss_is_told_on_request(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct trip *trip = rig_trip(test, PARK, NULL);
	struct outcome *sent = &rig_trip(test, DISCARD, NULL)->sent;
	struct o2ib_request request = { .flags = O2IB_REQUEST_TELL_MISS };
	struct o2ib_message ack = {
		.peer = NID_A, .token = sent, .hdr.dst_nid = cpu_to_le64(NID_A),
		.hdr.type = cpu_to_le32(O2IB_HDR_ACK), .hdr.ack.accepted = cpu_to_le32(U32_MAX),
	};
	struct log *log = new_log(test);

	EXPECT_EVENT(run(test, endpoint, false, request), REPLY, -ENODATA, 0);
	request.flags |= O2IB_REQUEST_ACK;
	EXPECT_EVENT(run(test, endpoint, true, request), ACK, -ENODATA, 0);

	start_portals_and_rig(test);
	request = (struct o2ib_request) {
		.nid = NID_B, .match_bits = (uintptr_t)trip, .flags = O2IB_REQUEST_TELL_MISS,
		.context = log,
	};
	KUNIT_ASSERT_EQ(test, o2ib_get(endpoint, &request), 0);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->parked)));
	ack.hdr.handle = trip->parked->msg.hdr->handle;
	o2ib_discard(trip->parked);
	KUNIT_EXPECT_EQ(test, memcmp((u8 *)&ack.hdr.handle + 6, "\xed\xfe", 2), 0);
	KUNIT_EXPECT_EQ(test, o2ib_send(rig.b, &ack), 0);
	EXPECT_OUTCOME(test, *sent, O2IB_OK, 0);
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(log->ended)));
	o2ib_close(endpoint);
	EXPECT_EVENT(&log->events[1], REPLY, -ENODATA, 0);
}

static void a_deleted_net_is_announced_as_down(struct kunit *test)
{
	struct o2ib_endpoint *watcher = open_endpoint(test);
	struct log *log = new_log(test);

	o2ib_watch(watcher, log);
	add_net(test, 0, "a");
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&log->count) == 1));
	o2ib_nets_del_all();
	o2ib_close(watcher);
	KUNIT_ASSERT_EQ(test, atomic_read(&log->count), 2);
	KUNIT_EXPECT_TRUE(test, log->events[1].type == O2IB_EVENT_LINK_DOWN && log->events[1].nid == NID_A);
}

static void kernel_memory_needs_no_vector(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct o2ib_buffer_config config = { .portal = PORTAL, .flags = PUT, .context = new_log(test) };
	struct o2ib_request request = { .flags = O2IB_REQUEST_ACK };
	u8 *source = kunit_kmalloc(test, 9001, GFP_KERNEL), *sink = vzalloc(SZ_16K);

	KUNIT_ASSERT_TRUE(test, source && sink);
	get_random_bytes(source, 9001);
	KUNIT_EXPECT_EQ(test, o2ib_iter_create(&request.data, &config, 8), -EINVAL);
	KUNIT_EXPECT_EQ(test, o2ib_iter_create(&request.data, &rig, 8), -EINVAL);
	KUNIT_EXPECT_EQ(test, o2ib_iter_create(&request.data, source + 1, 9000), 0);
	KUNIT_EXPECT_EQ(test, o2ib_iter_create(&config.data, sink + 4095, 9000), 0);
	o2ib_post(endpoint, &config);
	EXPECT_EVENT(run(test, endpoint, true, request), ACK, 0, 9000);
	KUNIT_EXPECT_MEMEQ(test, sink + 4095, source + 1, 9000);

	o2ib_close(endpoint);
	o2ib_iter_destroy(&request.data);
	o2ib_iter_destroy(&config.data);
	vfree(sink);
}

static struct kunit_case portals_cases[] = {
	KUNIT_CASE(match_filters),
	KUNIT_CASE(match_ranges),
	KUNIT_CASE_SLOW(put_and_get_to_oneself),
	KUNIT_CASE_SLOW(buffers_match_in_order_until_unlinked),
	KUNIT_CASE_SLOW(bad_calls_are_refused),
	KUNIT_CASE_SLOW(a_gateway_gets_no_direct_get),
	KUNIT_CASE_SLOW(deadlines_and_closing_need_no_peer),
	KUNIT_CASE_SLOW(requests_need_no_free_memory),
	KUNIT_CASE_SLOW(pinging_oneself),
	KUNIT_CASE_SLOW(a_ping_lists_every_nid_once),
	KUNIT_CASE_SLOW(a_nearly_full_buffer_makes_way),
	KUNIT_CASE_SLOW(held_requests_wait_in_order_within_a_bound),
	KUNIT_CASE_SLOW(a_held_request_can_be_cancelled_alone),
	KUNIT_CASE_SLOW(only_a_watcher_hears_of_links_and_peers),
	KUNIT_CASE_SLOW(a_miss_is_told_on_request),
	KUNIT_CASE_SLOW(a_deleted_net_is_announced_as_down),
	KUNIT_CASE_SLOW(kernel_memory_needs_no_vector),
	{}
};

RIG_SUITE("o2iblnd_portals", portals_cases);
