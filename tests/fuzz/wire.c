// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever the codec accepts, the scripted peer's separate codec reads alike;
 * it is within bounds; and it comes back the same from the encoder.
 */
#include "../peer/peer.h"
#include "fuzz.h"
#include "proto/wire.h"

/* Mutation alone would seldom get past the envelope. */
enum {
	FIX_MAGIC = 1, BIG = 2, FIX_LENGTH = 4, FIX_FRAGMENTS = 8, PAD = 16,
	SUM_SHIFT = 5,
};

void *allocate(size_t size)
{
	return calloc(1, size);
}

uint64_t now_ms(void)
{
	return 0;
}

static void repair(struct message *message, unsigned int how)
{
	if (how & FIX_MAGIC) {
		message->big_endian = how & BIG;
		set(message, F_MAGIC, MAGIC);
		set(message, F_VERSION, VERSION);
	}
	if (how & FIX_FRAGMENTS && message_has(message, F_FRAGMENTS)) {
		static struct descriptor sink;

		get_descriptor(message, &sink);
		for (uint32_t i = 0; i < sink.count; i++)
			sink.fragments[i].length = sink.fragments[i].length % 4100 + 1;
		set_descriptor(message, &sink);
	}
	if (how & FIX_LENGTH)
		set(message, F_LENGTH, message->size);
	if ((how >> SUM_SHIFT & 3) <= SUM_SIGNED)
		set(message, F_CHECKSUM, message_sum(message, how >> SUM_SHIFT & 3));
}

static void agree(const struct message *theirs, enum field field, u64 ours)
{
	assert(!message_has(theirs, field) || get(theirs, field) == ours);
}

static void compare_descriptor(const struct o2ib_desc *desc,
			       const struct message *theirs)
{
	static struct descriptor sink;
	u64 total = 0;

	get_descriptor(theirs, &sink);
	assert(desc->nr_frags >= 1 && desc->nr_frags <= MOST_FRAGMENTS);
	for (u32 i = 0; i < desc->nr_frags; i++) {
		struct o2ib_frag frag = o2ib_desc_frag(desc, i);

		assert(frag.length && frag.length == sink.fragments[i].length);
		assert(frag.addr == sink.fragments[i].address);
		total += frag.length;
	}
	assert(total == desc->length && total <= MOST_PAYLOAD);
}

static void compare(const struct o2ib_msg *msg, const struct message *theirs)
{
	assert(type_name(msg->type) && msg->type != REJECT);
	agree(theirs, F_MAGIC, MAGIC);
	agree(theirs, F_VERSION, VERSION);
	agree(theirs, F_TYPE, msg->type);
	agree(theirs, F_CREDITS, msg->credits);
	agree(theirs, F_SRC_NID, msg->src.nid);
	agree(theirs, F_SRC_STAMP, msg->src.stamp);
	agree(theirs, F_DST_NID, msg->dst.nid);
	agree(theirs, F_DST_STAMP, msg->dst.stamp);
	agree(theirs, F_DEPTH, msg->limits.depth);
	agree(theirs, F_FRAGS, msg->limits.frags);
	agree(theirs, F_MSG_SIZE, msg->limits.msg_size);
	agree(theirs, F_REQUEST_COOKIE, msg->cookie);
	agree(theirs, F_COOKIE, msg->cookie);
	agree(theirs, F_SINK_COOKIE, msg->sink_cookie);
	agree(theirs, F_NAME, msg->name);
	agree(theirs, F_VALUE, msg->value);
	agree(theirs, F_STATUS, (u32)msg->status);
	agree(theirs, F_RKEY, msg->desc.rkey);
	agree(theirs, F_FIRST_LENGTH, msg->desc.first.length);
	agree(theirs, F_FIRST_ADDRESS, msg->desc.first.addr);
	assert(!message_has(theirs, F_DEPTH) ||
	       msg->limits.extensions == get(theirs, F_CREDITS));
	assert(!!msg->hdr == message_has(theirs, F_TO_NID));
	assert(!msg->hdr || !memcmp(msg->hdr, theirs->bytes + 48, 72));
}

static void check_bounds(const struct o2ib_msg *msg, const struct message *theirs)
{
	u32 sum = get(theirs, F_CHECKSUM);

	assert(msg->length == get(theirs, F_LENGTH) && msg->length <= theirs->size);
	assert(!sum || sum == message_sum(theirs, SUM_SIGNED) ||
	       sum == message_sum(theirs, SUM_UNSIGNED));
	if (msg->hdr)
		assert(theirs->operation <= REPLY &&
		       get(theirs, F_PAYLOAD) <= MOST_PAYLOAD);
	if (msg->type == IMMEDIATE)
		assert(PAYLOAD_AT + get(theirs, F_PAYLOAD) <= msg->length);
	if (msg->type == GET_DATA)
		assert(DATA_AT + get(theirs, F_STATUS) <= msg->length);
	if (msg->type == GET_SHORT)
		assert(theirs->operation == GET && get(theirs, F_GET_LENGTH) <= MOST_SHORT);
	if (msg->type == GET_REQ)
		assert(get(theirs, F_GET_LENGTH) <= msg->desc.length);
	if (message_has(theirs, F_FRAGMENTS))
		compare_descriptor(&msg->desc, theirs);
}

static void round_trip(const struct o2ib_msg *msg)
{
	static u8 bytes[O2IB_LARGE_MSG_SIZE];
	u32 length = o2ib_encode(msg, bytes);
	struct message *theirs;
	struct o2ib_msg again;

	assert(length <= msg->length);
	o2ib_add_checksum(bytes, length);
	theirs = message_parse(bytes, length, false);
	compare(msg, theirs);
	/* The encoder keeps one fragment, which may not cover a GET's sink. */
	if (msg->desc.nr_frags <= 1) {
		assert(o2ib_decode(bytes, length, &again) == O2IB_OK);
		compare(&again, theirs);
		check_bounds(&again, theirs);
	}
	free(theirs);
}

void fuzz(struct input *input)
{
	unsigned int how = draw(input, 1);
	struct message *theirs;
	struct o2ib_msg msg;
	enum o2ib_reason reason;
	u8 *bytes;

	theirs = message_parse(input->at, min(input->left, LARGE_SIZE), false);
	if (how & PAD)
		theirs->size = max(theirs->size, 148);
	if (theirs->type != REJECT)
		repair(theirs, how);
	bytes = rest_as_bytes(&(struct input) { theirs->bytes, theirs->size });

	reason = o2ib_decode(bytes, theirs->size, &msg);
	assert(reason < O2IB_REASONS && o2ib_reasons[reason].name);
	if (reason == O2IB_OK) {
		compare(&msg, theirs);
		check_bounds(&msg, theirs);
		if (msg.type == IMMEDIATE || msg.type == GET_DATA)
			assert(msg.payload ==
			       bytes + (msg.type == GET_DATA ? DATA_AT : PAYLOAD_AT));
		round_trip(&msg);
	} else {
		assert(o2ib_make_result(reason, 1).blame == O2IB_BLAME_REMOTE);
	}
	free(bytes);
	free(theirs);
}
