// SPDX-License-Identifier: GPL-2.0
#include "compat.h"
#include "framework.h"
#include "proto/handshake.h"

static const struct o2ib_end self = { 0x00050003c0000201, 11 };
static const struct o2ib_end peer = { 0x00050003c0000202, 22 };
static const struct o2ib_limits offered = { 32, 256, O2IB_MSG_SIZE };

static struct o2ib_msg from_peer(u8 type)
{
	return (struct o2ib_msg) {
		.type = type, .src = peer, .dst = self, .limits = offered
	};
}

/* Each line changes one thing in a good request, @msg, or in @here. */
#define EXPECT_REQUEST(change, reason, reject_code) do {		\
	struct o2ib_msg msg = from_peer(O2IB_CONNREQ);			\
	struct o2ib_passive here = { self, 32, 0xc0000202, 1024 };	\
									\
	change;								\
	expect_request(test, &msg, &here, &agreed, reason, reject_code,	\
		       #change);					\
} while (0)

static void expect_request(struct kunit *test, const struct o2ib_msg *msg,
			   const struct o2ib_passive *here,
			   struct o2ib_limits *agreed, enum o2ib_reason reason,
			   u8 code, const char *change)
{
	struct o2ib_reject reject = o2ib_make_reject(reason, here);

	KUNIT_EXPECT_EQ_MSG(test, o2ib_judge_request(msg, here, agreed), reason,
			    "%s", change);
	if (!reason)
		return;
	KUNIT_EXPECT_EQ_MSG(test, reject.code, code, "%s", change);
	KUNIT_EXPECT_EQ(test, reject.stamp, here->self.stamp);
	KUNIT_EXPECT_EQ(test, reject.limits.depth, here->max_depth);
}

static void requests(struct kunit *test)
{
	const u8 fatal = O2IB_REJECT_FATAL;
	struct o2ib_limits agreed = {};

	EXPECT_REQUEST(msg.dst.stamp = 0, O2IB_OK, 0);
	KUNIT_EXPECT_MEMEQ(test, &agreed, &offered,
			   offsetofend(struct o2ib_limits, extensions));
	EXPECT_REQUEST((msg.limits.extensions = 0xfe, here.extensions = 3), O2IB_OK, 0);
	KUNIT_EXPECT_EQ(test, agreed.extensions, 2);
	EXPECT_REQUEST(msg.limits.frags = 1000, O2IB_OK, 0);
	KUNIT_EXPECT_EQ(test, agreed.frags, 257);
	EXPECT_REQUEST((here.max_depth = 8, here.iwarp = true), O2IB_OK, 0);
	KUNIT_EXPECT_EQ(test, agreed.depth, 8);
	EXPECT_REQUEST((here.src_addr++, here.allow_nid_mismatch = true), O2IB_OK, 0);
	EXPECT_REQUEST((here.src_port--, here.require_privileged_port = true), O2IB_OK, 0);

	EXPECT_REQUEST(here.max_depth = 31, O2IB_TOO_DEEP, O2IB_REJECT_QUEUE_SIZE);
	EXPECT_REQUEST(msg.dst.stamp++, O2IB_BAD_STAMP, O2IB_REJECT_STALE);
	EXPECT_REQUEST(msg.type = O2IB_CONNACK, O2IB_BAD_TYPE, fatal);
	EXPECT_REQUEST(here.self.nid = 0, O2IB_BAD_DESTINATION, fatal);
	EXPECT_REQUEST(here.require_privileged_port = true, O2IB_BAD_PORT, fatal);
	EXPECT_REQUEST(here.src_addr++, O2IB_BAD_ADDRESS, fatal);
	EXPECT_REQUEST(msg.src.nid += 1ULL << 32, O2IB_BAD_SOURCE, fatal);
	EXPECT_REQUEST(msg.src.stamp = 0, O2IB_BAD_SOURCE, fatal);
	EXPECT_REQUEST(msg.limits.depth = 0, O2IB_BAD_LIMITS, fatal);
	EXPECT_REQUEST(msg.limits.frags = 0, O2IB_BAD_LIMITS, fatal);
	EXPECT_REQUEST(msg.limits.msg_size++, O2IB_BAD_LIMITS, fatal);
}

static void every_reason_has_words_and_none_is_a_race(struct kunit *test)
{
	struct o2ib_passive here = { self, 8 };
	int reason;

	for (reason = 1; reason < O2IB_REASONS; reason++) {
		KUNIT_EXPECT_NOT_NULL(test, o2ib_reasons[reason].text);
		KUNIT_EXPECT_LT(test, o2ib_make_result(reason, 1).error, 0);
		KUNIT_EXPECT_NE(test, o2ib_make_reject(reason, &here).code,
				O2IB_REJECT_RACE);
	}
}

#define EXPECT_VERDICT(type, verdict, change, reason) do {		\
	struct o2ib_msg msg = from_peer(type);				\
									\
	change;								\
	KUNIT_EXPECT_EQ_MSG(test, verdict, reason, "%s", #change);	\
} while (0)

#define EXPECT_ACCEPT(change, reason) \
	EXPECT_VERDICT(O2IB_CONNACK, \
		       o2ib_judge_accept(&msg, &self, peer.nid, &offered), change, reason)
#define EXPECT_MESSAGE(change, reason) \
	EXPECT_VERDICT(O2IB_NOOP, o2ib_judge_message(&msg, &self, &peer), change, reason)

static void acceptances(struct kunit *test)
{
	EXPECT_ACCEPT(msg.limits.depth = 8, O2IB_OK);
	EXPECT_ACCEPT(msg.type = O2IB_CONNREQ, O2IB_BAD_TYPE);
	EXPECT_ACCEPT(msg.src.nid++, O2IB_BAD_SOURCE);
	EXPECT_ACCEPT(msg.dst.nid++, O2IB_BAD_DESTINATION);
	EXPECT_ACCEPT(msg.dst.stamp++, O2IB_BAD_STAMP);
	EXPECT_ACCEPT(msg.limits.depth++, O2IB_BAD_LIMITS);
	EXPECT_ACCEPT(msg.limits.depth = 0, O2IB_BAD_LIMITS);
	EXPECT_ACCEPT(msg.limits.frags++, O2IB_BAD_LIMITS);
	EXPECT_ACCEPT(msg.limits.extensions = 1, O2IB_BAD_LIMITS);
}

static void messages(struct kunit *test)
{
	EXPECT_MESSAGE(msg.credits = 1, O2IB_OK);
	EXPECT_MESSAGE(msg.src.nid++, O2IB_BAD_SOURCE);
	EXPECT_MESSAGE(msg.dst.nid++, O2IB_BAD_DESTINATION);
	EXPECT_MESSAGE(msg.src.stamp++, O2IB_BAD_STAMP);
	EXPECT_MESSAGE(msg.dst.stamp++, O2IB_BAD_STAMP);
	EXPECT_MESSAGE(msg.type = O2IB_CONNACK, O2IB_BAD_TYPE);
}

static void rejects(struct kunit *test)
{
	static const struct {
		struct o2ib_reject reject;
		enum o2ib_reason reason;
		u16 next_depth, next_frags;	/* 0: no retry */
	} cases[] = {
		{ { 0x12, 1, 5 }, O2IB_REFUSED_RACE, 32, 256 },
		{ { 0x12, 2, 5 }, O2IB_REFUSED_RESOURCES },
		{ { 0x12, 3, 5 }, O2IB_REFUSED },
		{ { 0x12, 3, 0 }, O2IB_REFUSED_NID },
		{ { 0x11, 3, 5 }, O2IB_REFUSED_VERSION },
		{ { 0x12, 4, 5 }, O2IB_REFUSED_VERSION },
		{ { 0x12, 5, 5 }, O2IB_REFUSED_STALE, 32, 256 },
		{ { 0x12, 6, 5, { 8, 32 } }, O2IB_REFUSED_FRAGS, 32, 32 },
		{ { 0x12, 6, 5, { 8, 257 } }, O2IB_REFUSED_FRAGS, 32, 257 },
		{ { 0x12, 6, 5, { 8, 256 } }, O2IB_REFUSED_FRAGS },
		{ { 0x12, 6, 5, { 8, 258 } }, O2IB_REFUSED_FRAGS },
		{ { 0x12, 7, 5, { 8, 257 } }, O2IB_REFUSED_DEPTH, 8, 256 },
		{ { 0x12, 7, 5, { 32, 257 } }, O2IB_REFUSED_DEPTH },
		{ { 0x12, 7, 5, { 0, 257 } }, O2IB_REFUSED_DEPTH },
		{ { 0x12, 8, 5 }, O2IB_REFUSED },
		{ { 0x12, 9, 0 }, O2IB_REFUSED_NID },
	};
	/* InfiniBand's status, iWARP's by convention, and siw's. */
	static const int statuses[] = { 28, -ECONNREFUSED, -ECONNRESET };
	u8 bytes[O2IB_REJECT_SIZE];
	bool retry;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct o2ib_limits offer = offered;

		o2ib_encode_reject(&cases[i].reject, bytes);
		if (i % 2)
			put_unaligned_le32(0x45726963, bytes);
		KUNIT_EXPECT_EQ_MSG(test, o2ib_judge_reject(statuses[i % 3], bytes,
							    sizeof(bytes), &offer, &retry),
				    cases[i].reason, "case %d", i);
		KUNIT_EXPECT_EQ(test, retry ? offer.depth : 0, cases[i].next_depth);
		KUNIT_EXPECT_EQ(test, retry ? offer.frags : 0, cases[i].next_frags);
	}
}

static void rejects_by_the_cm(struct kunit *test)
{
	static const u8 zeros[IB_CM_REJ_PRIVATE_DATA_SIZE];
	struct o2ib_limits offer = offered;
	bool retry;

	KUNIT_EXPECT_EQ(test, o2ib_judge_reject(IB_CM_REJ_STALE_CONN, zeros, 148,
						&offer, &retry), O2IB_REFUSED_STALE);
	KUNIT_EXPECT_TRUE(test, retry);
	KUNIT_EXPECT_EQ(test, o2ib_judge_reject(IB_CM_REJ_INVALID_SERVICE_ID, zeros,
						148, &offer, &retry), O2IB_NO_LISTENER);
	KUNIT_EXPECT_EQ(test, o2ib_judge_reject(-ECONNREFUSED, NULL, 0, &offer,
						&retry), O2IB_NO_LISTENER);
	KUNIT_EXPECT_EQ(test, o2ib_judge_reject(IB_CM_REJ_TIMEOUT, zeros, 148,
						&offer, &retry), O2IB_REFUSED);
	KUNIT_EXPECT_FALSE(test, retry);
}

/* A stock peer yields after 20 races, and may allow us only 5 seconds. */
static void retries_back_off_and_end(struct kunit *test)
{
	int failures, total = 0;

	KUNIT_EXPECT_EQ(test, o2ib_retry_delay_ms(1), 0);
	for (failures = 1; failures <= 21; failures++) {
		KUNIT_EXPECT_GE(test, o2ib_retry_delay_ms(failures), 0);
		total += o2ib_retry_delay_ms(failures);
	}
	KUNIT_EXPECT_GT(test, total, 1000);
	KUNIT_EXPECT_LT(test, total, 5000);
	KUNIT_EXPECT_LT(test, o2ib_retry_delay_ms(100), 0);
}

static struct kunit_case handshake_cases[] = {
	KUNIT_CASE(requests),
	KUNIT_CASE(every_reason_has_words_and_none_is_a_race),
	KUNIT_CASE(acceptances),
	KUNIT_CASE(messages),
	KUNIT_CASE(rejects),
	KUNIT_CASE(rejects_by_the_cm),
	KUNIT_CASE(retries_back_off_and_end),
	{}
};

static struct kunit_suite handshake_suite = {
	.name = "o2iblnd_handshake",
	.test_cases = handshake_cases,
};

kunit_test_suite(handshake_suite);
