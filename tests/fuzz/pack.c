// SPDX-License-Identifier: GPL-2.0
/*
 * The messages of one send lie within it, in order and apart, and use nothing
 * that was not agreed. Undamaged, they all come back.
 */
#include "fuzz.h"
#include "proto/extensions.h"

#define ROOM	(3 * O2IB_LARGE_MSG_SIZE)

static u32 add_message(struct input *input, u8 *at)
{
	static const u8 types[] = {
		O2IB_NOOP, O2IB_IMMEDIATE, O2IB_GET_SHORT, O2IB_GET_DATA,
		O2IB_GET_DONE,
	};
	u8 type = types[draw(input, 1) % ARRAY_SIZE(types)];
	u32 size = draw(input, 2) % (O2IB_MAX_SHORT_GET + 1);
	struct o2ib_hdr hdr = { .type = htole32(O2IB_HDR_PUT) };
	struct o2ib_msg msg = { .type = type, .hdr = &hdr, .status = size };

	if (type == O2IB_GET_SHORT) {
		hdr.type = htole32(O2IB_HDR_GET);
		hdr.get.sink_length = htole32(size);
	} else {
		hdr.payload_length = htole32(size);
	}
	return o2ib_encode(&msg, at);
}

static void check_message(const struct o2ib_msg *msg, const u8 *start,
			  const struct o2ib_pack *rest)
{
	const u8 *payload = msg->payload, *end = start + msg->length;

	assert(msg->length >= O2IB_ENVELOPE_SIZE && end <= rest->at);
	if (msg->type == O2IB_IMMEDIATE)
		assert(payload + le32toh(msg->hdr->payload_length) <= end);
	else if (msg->type == O2IB_GET_DATA)
		assert(msg->status >= 0 && payload + msg->status <= end);
	else
		assert(!payload);
	if (msg->type == O2IB_GET_SHORT)
		assert(le32toh(msg->hdr->get.sink_length) <= O2IB_MAX_SHORT_GET);
	if (msg->type >= O2IB_HELLO)
		assert(rest->extensions & O2IB_EXT_REPLAY);
	else if (msg->type >= O2IB_GET_SHORT)
		assert(rest->extensions & O2IB_EXT_LARGE);
	if (rest->left)
		assert(rest->extensions & O2IB_EXT_PACK &&
		       (rest->at - start) % O2IB_PACK_ALIGN == 0);
}

/* Returns how many were read, or -1. */
static int unpack_all(const u8 *bytes, u32 size, u8 extensions)
{
	struct o2ib_pack pack = { bytes, size, extensions };
	struct o2ib_msg msg;
	int count = 0;

	do {
		const u8 *start = pack.at;

		if (o2ib_unpack(&pack, &msg))
			return -1;
		assert(size <= o2ib_max_send(extensions));
		assert(pack.at + pack.left == bytes + size);
		check_message(&msg, start, &pack);
		count++;
	} while (pack.left);
	return count;
}

void fuzz(struct input *input)
{
	static u8 room[ROOM];
	u8 extensions = draw(input, 1), *bytes;
	int wanted = draw(input, 1) % 32 + 1, count;
	u32 size = 0;

	memset(room, 0, sizeof(room));
	for (count = 0; count < wanted && size <= O2IB_LARGE_MSG_SIZE; count++) {
		size = DIV_ROUND_UP(size, O2IB_PACK_ALIGN) * O2IB_PACK_ALIGN;
		size += add_message(input, room + size);
	}
	assert(unpack_all(room, size, O2IB_EXT_PACK | O2IB_EXT_LARGE) ==
	       (size <= O2IB_LARGE_MSG_SIZE ? count : -1));

	size += (int)draw(input, 1) % 48 - 24;
	while (input->left) {
		u32 where = draw(input, 2) % size;

		room[where] = draw(input, 1);
	}
	bytes = rest_as_bytes(&(struct input) { room, size });
	unpack_all(bytes, size, extensions);
	assert(o2ib_extension_names(extensions));
	free(bytes);
}
