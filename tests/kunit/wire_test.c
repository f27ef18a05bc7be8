// SPDX-License-Identifier: GPL-2.0
/* The codec, against traffic captured from stock nodes. */
#include <linux/seq_buf.h>

#include "compat.h"
#include "framework.h"
#include "proto/ping.h"
#include "proto/wire.h"
#include "stock_capture.h"

struct bytes {
	u8 *at;
	size_t size;
};

/* Of the exact size, so that KASAN sees any read past the end. */
static struct bytes from_hex(struct kunit *test, const char *hex, size_t size)
{
	struct bytes bytes = { kunit_kzalloc(test, size, GFP_KERNEL), size };

	KUNIT_ASSERT_NOT_NULL(test, bytes.at);
	KUNIT_ASSERT_EQ(test, hex2bin(bytes.at, hex, size), 0);
	return bytes;
}

static struct bytes bytes_of(struct kunit *test, const struct captured *c)
{
	return from_hex(test, c->hex, strlen(c->hex) / 2);
}

static bool is_reject(const struct captured *c)
{
	return strstarts(c->fields, "REJECT");
}

static struct bytes first_of(struct kunit *test, const char *type)
{
	const struct captured *c = stock_capture;

	while (!strstarts(c->fields, type))
		c++;
	return bytes_of(test, c);
}

static void describe_hdr(struct seq_buf *s, const struct o2ib_hdr *hdr)
{
	static const char *const types[] = { "ACK", "PUT", "GET", "REPLY" };
	u32 type = le32_to_cpu(hdr->type);

	seq_buf_printf(s, " lnet=%s %u-%s>%u-%s payload=%u", types[type],
		       le32_to_cpu(hdr->src_pid),
		       o2ib_nid_name(le64_to_cpu(hdr->src_nid)).s,
		       le32_to_cpu(hdr->dst_pid),
		       o2ib_nid_name(le64_to_cpu(hdr->dst_nid)).s,
		       le32_to_cpu(hdr->payload_length));
	if (type != O2IB_HDR_REPLY)
		seq_buf_printf(s, " match=0x%llx", le64_to_cpu(hdr->match_bits));
	if (type == O2IB_HDR_ACK)
		seq_buf_printf(s, " accepted=%u", le32_to_cpu(hdr->ack.accepted));
	if (type == O2IB_HDR_GET)
		seq_buf_printf(s, " portal=%u offset=%u sink=%u",
			       le32_to_cpu(hdr->get.portal),
			       le32_to_cpu(hdr->get.offset),
			       le32_to_cpu(hdr->get.sink_length));
	if (type == O2IB_HDR_PUT)
		seq_buf_printf(s, " hdr_data=0x%llx portal=%u offset=%u ack=%s",
			       hdr->put.hdr_data, le32_to_cpu(hdr->put.portal),
			       le32_to_cpu(hdr->put.offset),
			       memchr_inv(&hdr->handle, 0xff, 16) ? "yes" : "no");
}

static void describe_limits(struct seq_buf *s, const struct o2ib_limits *limits)
{
	seq_buf_printf(s, " depth=%u frags=%u max_msg=%u", limits->depth,
		       limits->frags, limits->msg_size);
}

static void describe_message(struct seq_buf *s, const struct o2ib_msg *msg)
{
	static const char *const types[] = {
		"NOOP", "IMMEDIATE", "PUT_REQ", "PUT_NAK", "PUT_ACK", "PUT_DONE",
		"GET_REQ", "GET_DONE"
	};

	seq_buf_printf(s, "%s credits=%u length=%u src=%s src_stamp=%llu dst=%s dst_stamp=%llu",
		       msg->type == O2IB_CONNREQ ? "CONNREQ" :
		       msg->type == O2IB_CONNACK ? "CONNACK" : types[msg->type - 0xd0],
		       msg->credits, msg->length, o2ib_nid_name(msg->src.nid).s,
		       msg->src.stamp, o2ib_nid_name(msg->dst.nid).s, msg->dst.stamp);
	if (msg->type < O2IB_NOOP)
		describe_limits(s, &msg->limits);
	if (msg->hdr)
		describe_hdr(s, msg->hdr);
	if (msg->type == O2IB_PUT_ACK)
		seq_buf_printf(s, " src_cookie=0x%llx dst_cookie=0x%llx",
			       msg->cookie, msg->sink_cookie);
	else if (msg->type >= O2IB_PUT_REQ)
		seq_buf_printf(s, " cookie=0x%llx", msg->cookie);
	if (msg->desc.nr_frags)
		seq_buf_printf(s, " rkey=0x%x frags=%u@0x%llx", msg->desc.rkey,
			       msg->desc.first.length, msg->desc.first.addr);
	if (msg->type == O2IB_PUT_DONE || msg->type == O2IB_GET_DONE)
		seq_buf_printf(s, " status=%d", msg->status);
}

/* Checks the listed fields, and encodes what was decoded into @again. */
static void check_decoding(struct kunit *test, const struct captured *c,
			   struct bytes bytes, u8 *again)
{
	static char text[384];
	struct seq_buf s;
	struct o2ib_reject reject;
	struct o2ib_msg msg;

	seq_buf_init(&s, text, sizeof(text));
	if (is_reject(c)) {
		KUNIT_ASSERT_TRUE(test, o2ib_decode_reject(bytes.at, bytes.size, &reject));
		seq_buf_printf(&s, "REJECT version=0x%x reason=%u stamp=%llu",
			       reject.version, reject.code, reject.stamp);
		describe_limits(&s, &reject.limits);
		o2ib_encode_reject(&reject, again);
	} else {
		KUNIT_ASSERT_EQ(test, o2ib_decode(bytes.at, bytes.size, &msg), O2IB_OK);
		describe_message(&s, &msg);
		KUNIT_EXPECT_EQ(test, o2ib_encode(&msg, again), bytes.size);
		if (msg.type == O2IB_IMMEDIATE)
			memcpy(again + 120, bytes.at + 120, bytes.size - 120);
	}
	KUNIT_EXPECT_STREQ(test, s.buffer, c->fields);
}

/* Each digit is the size of a field to swap; a dot skips eight bytes. */
static void swap_fields(u8 *at, const char *sizes)
{
	for (; *sizes; sizes++) {
		int size = *sizes == '.' ? 8 : *sizes - '0', i;

		for (i = 0; *sizes != '.' && i < size / 2; i++)
			swap(at[i], at[size - 1 - i]);
		at += size;
	}
}

static void swap_message(const struct captured *c, u8 *at)
{
	static const char *const bodies[256] = {
		[O2IB_CONNREQ] = "224", [O2IB_CONNACK] = "224",
		[O2IB_PUT_ACK] = "..4448", [O2IB_GET_REQ] = "..........4448",
		[O2IB_PUT_DONE] = ".4", [O2IB_GET_DONE] = ".4",
	};

	if (is_reject(c)) {
		swap_fields(at, "42118224");
		return;
	}
	swap_fields(at, "4211448888");
	swap_fields(at + 48, bodies[at[6]] ?: "");
}

static void captured_in_both_orders(struct kunit *test)
{
	const struct captured *c;
	int swapped;

	for (c = stock_capture; c->hex; c++) {
		for (swapped = 0; swapped < 2; swapped++) {
			struct bytes original = bytes_of(test, c), input = bytes_of(test, c);
			u8 *again = kunit_kzalloc(test, input.size, GFP_KERNEL);

			if (swapped)
				swap_message(c, input.at);
			check_decoding(test, c, input, again);
			KUNIT_EXPECT_MEMEQ(test, again, original.at, original.size);
		}
	}
}

static void every_truncation(struct kunit *test)
{
	const struct captured *c;
	struct o2ib_reject reject;
	struct o2ib_msg msg;
	size_t size;

	for (c = stock_capture; c->hex; c++) {
		for (size = 0; size < strlen(c->hex) / 2; size++) {
			u8 *at = kmalloc(size, GFP_KERNEL);

			KUNIT_ASSERT_TRUE(test, at && !hex2bin(at, c->hex, size));
			if (is_reject(c))
				KUNIT_EXPECT_EQ(test, o2ib_decode_reject(at, size, &reject),
						size >= 7);
			KUNIT_EXPECT_EQ(test, o2ib_decode(at, size, &msg), O2IB_BAD_LENGTH);
			/* And with a length field that owns up to it. */
			if (size >= 12 && !is_reject(c))
				put_unaligned_le32(size, at + 8);
			KUNIT_EXPECT_EQ(test, o2ib_decode(at, size, &msg), O2IB_BAD_LENGTH);
			kfree(at);
		}
	}
}

static void each_bad_field_is_named(struct kunit *test)
{
	static const struct {
		const char *type;
		int offset, size;
		u64 value;
		enum o2ib_reason reason;
	} faults[] = {
		{ "CONNREQ", 0, 4, 0x45726963, O2IB_BAD_MAGIC },
		{ "CONNREQ", 4, 2, 0x11, O2IB_BAD_VERSION },
		{ "CONNREQ", 6, 1, 0xd8, O2IB_BAD_TYPE },
		{ "CONNREQ", 6, 1, O2IB_NOOP, O2IB_OK },
		{ "CONNREQ", 8, 4, 47, O2IB_BAD_LENGTH },
		{ "CONNREQ", 12, 4, 1, O2IB_BAD_CHECKSUM },
		{ "CONNREQ", 16, 8, ~0ULL, O2IB_BAD_SOURCE },
		{ "IMMEDIATE", 72, 4, 4, O2IB_BAD_HEADER },
		{ "IMMEDIATE", 76, 4, ~0U, O2IB_BAD_LENGTH },
		{ "PUT_REQ", 72, 8, O2IB_HDR_GET, O2IB_BAD_HEADER },
		{ "PUT_REQ", 76, 4, O2IB_MTU, O2IB_OK },
		{ "PUT_REQ", 76, 4, O2IB_MTU + 1, O2IB_BAD_HEADER },
		{ "GET_REQ", 72, 4, O2IB_HDR_PUT, O2IB_BAD_HEADER },
		{ "GET_REQ", 76, 4, 1, O2IB_BAD_HEADER },
		{ "GET_REQ", 112, 4, 8193, O2IB_BAD_DESCRIPTOR },
		{ "GET_REQ", 6, 1, O2IB_GET_SHORT, O2IB_BAD_HEADER },
		{ "GET_DONE", 6, 1, O2IB_GET_DATA, O2IB_BAD_LENGTH },
		{ "GET_REQ", 132, 4, 0, O2IB_BAD_DESCRIPTOR },
		{ "PUT_ACK", 68, 4, 2, O2IB_BAD_LENGTH },
		{ "PUT_ACK", 68, 4, 258, O2IB_BAD_DESCRIPTOR },
		{ "PUT_ACK", 68, 4, 0x15555556, O2IB_BAD_DESCRIPTOR },
		{ "PUT_ACK", 72, 4, 0, O2IB_BAD_DESCRIPTOR },
		{ "PUT_ACK", 72, 4, O2IB_MTU + 1, O2IB_BAD_DESCRIPTOR },
		{ "PUT_ACK", 76, 8, -8191ULL, O2IB_BAD_DESCRIPTOR },
		{ "PUT_ACK", 76, 8, -8192ULL, O2IB_OK },
	};
	struct o2ib_msg msg;
	int i;

	for (i = 0; i < ARRAY_SIZE(faults); i++) {
		struct bytes bytes = first_of(test, faults[i].type);
		__le64 value = cpu_to_le64(faults[i].value);

		memcpy(bytes.at + faults[i].offset, &value, faults[i].size);
		KUNIT_EXPECT_EQ_MSG(test, o2ib_decode(bytes.at, bytes.size, &msg),
				    faults[i].reason, "fault %d", i);
	}
}

static void both_kinds_of_checksum(struct kunit *test)
{
	struct bytes bytes = from_hex(test,
		"911be90b1200c00038000000000000000100000a0300050001000000000006000200000a0300050000000000000000000800000100100000",
		56);
	const u32 of_signed = 0x5b7e0592, of_unsigned = 0xfcfe0592;
	struct o2ib_msg msg;

	o2ib_add_checksum(bytes.at, 56);
	/* A plain char is signed on x86 before Linux 6.2. */
	KUNIT_EXPECT_EQ(test, get_unaligned_le32(bytes.at + 12),
			is_signed_type(char) ? of_signed : of_unsigned);
	put_unaligned_le32(of_unsigned, bytes.at + 12);
	KUNIT_EXPECT_EQ(test, o2ib_decode(bytes.at, 56, &msg), O2IB_OK);
	put_unaligned_le32(of_signed, bytes.at + 12);
	KUNIT_EXPECT_EQ(test, o2ib_decode(bytes.at, 56, &msg), O2IB_OK);
	bytes.at[55] ^= 1;
	KUNIT_EXPECT_EQ(test, o2ib_decode(bytes.at, 56, &msg), O2IB_BAD_CHECKSUM);
}

static void ping_data(struct kunit *test)
{
	struct bytes reply = first_of(test, "IMMEDIATE credits=1 length=168");
	u8 *stock = reply.at + 120, ours[O2IB_PING_SIZE(1)];
	u64 nid = 0x00050000c0000202, nids[3];
	int size;

	for (size = 0; size <= 48; size++)
		KUNIT_EXPECT_EQ(test, o2ib_decode_ping(stock, size, nids, 3),
				size / 16 - 1);
	KUNIT_EXPECT_EQ(test, nids[0], O2IB_NID_LO);
	KUNIT_EXPECT_EQ(test, nids[1], nid);
	KUNIT_EXPECT_EQ(test, o2ib_decode_ping(stock, 48, nids, 1), 1);

	/* Ours differs only in its features and its sequence number. */
	o2ib_encode_ping(ours);
	o2ib_add_to_ping(ours, 0, nid, true);
	stock[4] = 0x06;
	stock[24] = 1;
	KUNIT_EXPECT_MEMEQ(test, ours, stock, sizeof(ours));

	swap_fields(ours, "4444844844");
	nids[1] = 0;
	KUNIT_EXPECT_EQ(test, o2ib_decode_ping(ours, 48, nids, 3), 2);
	KUNIT_EXPECT_EQ(test, nids[1], nid);
	ours[7] = 0x04;
	KUNIT_EXPECT_EQ(test, o2ib_decode_ping(ours, 48, nids, 3), -1);
}

static struct kunit_case wire_cases[] = {
	KUNIT_CASE_SLOW(captured_in_both_orders),
	KUNIT_CASE_SLOW(every_truncation),
	KUNIT_CASE(each_bad_field_is_named),
	KUNIT_CASE(both_kinds_of_checksum),
	KUNIT_CASE(ping_data),
	{}
};

static struct kunit_suite wire_suite = {
	.name = "o2iblnd_wire",
	.test_cases = wire_cases,
};

kunit_test_suite(wire_suite);
