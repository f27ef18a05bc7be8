// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "proto/cursor.h"
#include "proto/wire.h"

#define LENGTH_OFFSET	8
#define CHECKSUM_OFFSET	12
#define FRAG_SIZE	12
/* A reject may carry this, LNet's own magic, in place of ours. */
#define LNET_MAGIC	0x45726963

static_assert(sizeof(struct o2ib_hdr) == 72);
static_assert(offsetof(struct o2ib_hdr, put.offset) == 68);
static_assert(offsetof(struct o2ib_hdr, get.sink_length) == 64);

/*
 * Adds the bytes from @from to @to of a message, the first of which is at @bytes.
 * Stock sums plain chars, so the result depends on how it was compiled.
 */
static u32 sum_bytes(u32 sum, const u8 *bytes, u32 from, u32 to, bool signed_bytes)
{
	for (; from < to; from++, bytes++) {
		sum = rol32(sum, 1);
		if (from < CHECKSUM_OFFSET || from >= CHECKSUM_OFFSET + 4)
			sum += signed_bytes ? (s8)*bytes : *bytes;
	}
	return sum;
}

static u32 checksum(const u8 *bytes, u32 length, bool signed_bytes)
{
	return sum_bytes(0, bytes, 0, length, signed_bytes) ?: 1;
}

/*
 * The message has @split bytes at @bytes, and the rest at @tail. It is summed as a
 * stock node built for this kernel would, so that one agrees.
 */
void o2ib_add_split_checksum(void *bytes, u32 split, const void *tail, u32 length)
{
	const char all_ones = ~0;
	int as_number = all_ones;
	u32 sum = sum_bytes(0, bytes, 0, split, as_number < 0);

	put_unaligned_le32(sum_bytes(sum, tail, split, length, as_number < 0) ?: 1,
			   bytes + CHECKSUM_OFFSET);
}

void o2ib_add_checksum(void *bytes, u32 length)
{
	o2ib_add_split_checksum(bytes, length, NULL, length);
}

bool o2ib_hdr_valid(const struct o2ib_hdr *hdr)
{
	switch (le32_to_cpu(hdr->type)) {
	case O2IB_HDR_ACK:
	case O2IB_HDR_GET:
		return !hdr->payload_length;
	case O2IB_HDR_PUT:
	case O2IB_HDR_REPLY:
		return le32_to_cpu(hdr->payload_length) <= O2IB_MTU;
	default:
		return false;
	}
}

/* A cookie is echoed byte for byte, so it is never swapped. */
static u64 take_cookie(struct o2ib_reader *in)
{
	const void *at = take(in, 8);

	return at ? get_unaligned_le64(at) : 0;
}

static void take_limits(struct o2ib_reader *in, struct o2ib_limits *limits)
{
	limits->depth = take16(in);
	limits->frags = take16(in);
	limits->msg_size = take32(in);
}

static void take_desc(struct o2ib_reader *in, struct o2ib_desc *desc)
{
	desc->rkey = take32(in);
	desc->nr_frags = take32(in);
	desc->big_endian = in->big_endian;
	if (desc->nr_frags <= O2IB_MAX_FRAGS)
		desc->frags = take(in, desc->nr_frags * FRAG_SIZE);
}

struct o2ib_frag o2ib_desc_frag(const struct o2ib_desc *desc, u32 index)
{
	struct o2ib_reader in = {
		.at = desc->frags + index * FRAG_SIZE,
		.left = FRAG_SIZE,
		.big_endian = desc->big_endian,
	};
	struct o2ib_frag frag;

	frag.length = take32(&in);
	frag.addr = take64(&in);
	return frag;
}

static enum o2ib_reason check_desc(struct o2ib_desc *desc)
{
	u32 i;

	if (!desc->nr_frags || desc->nr_frags > O2IB_MAX_FRAGS)
		return O2IB_BAD_DESCRIPTOR;

	for (i = 0; i < desc->nr_frags; i++) {
		struct o2ib_frag frag = o2ib_desc_frag(desc, i);

		if (!frag.length || frag.length > O2IB_MTU - desc->length ||
		    frag.addr + (frag.length - 1) < frag.addr)
			return O2IB_BAD_DESCRIPTOR;
		desc->length += frag.length;
	}
	desc->first = o2ib_desc_frag(desc, 0);
	return O2IB_OK;
}

static bool take_body(struct o2ib_reader *in, struct o2ib_msg *msg)
{
	switch (msg->type) {
	case O2IB_CONNREQ:
	case O2IB_CONNACK:
		take_limits(in, &msg->limits);
		msg->limits.extensions = msg->credits;
		return true;
	case O2IB_NOOP:
		return true;
	case O2IB_IMMEDIATE:
		msg->hdr = take(in, sizeof(*msg->hdr));
		if (msg->hdr)
			msg->payload = take(in, le32_to_cpu(msg->hdr->payload_length));
		return true;
	case O2IB_PUT_REQ:
	case O2IB_GET_REQ:
	case O2IB_GET_SHORT:
		msg->hdr = take(in, sizeof(*msg->hdr));
		msg->cookie = take_cookie(in);
		if (msg->type == O2IB_GET_REQ)
			take_desc(in, &msg->desc);
		return true;
	case O2IB_PUT_ACK:
		msg->cookie = take_cookie(in);
		msg->sink_cookie = take_cookie(in);
		take_desc(in, &msg->desc);
		return true;
	case O2IB_PUT_NAK:
	case O2IB_PUT_DONE:
	case O2IB_GET_DONE:
	case O2IB_GET_DATA:
		msg->cookie = take_cookie(in);
		msg->status = take32(in);
		if (msg->type == O2IB_GET_DATA)
			msg->payload = take(in, (u32)msg->status);
		return true;
	case O2IB_HELLO ... O2IB_BYE:
		msg->name = take_cookie(in);
		msg->value = take64(in);
		return true;
	case O2IB_WITHDRAW:
		msg->cookie = take_cookie(in);
		return true;
	default:
		return false;
	}
}

static enum o2ib_reason check_body(struct o2ib_msg *msg)
{
	u32 type = msg->hdr ? le32_to_cpu(msg->hdr->type) : 0;

	if (msg->hdr && !o2ib_hdr_valid(msg->hdr))
		return O2IB_BAD_HEADER;

	switch (msg->type) {
	case O2IB_PUT_REQ:
		if (type != O2IB_HDR_PUT && type != O2IB_HDR_REPLY)
			return O2IB_BAD_HEADER;
		return O2IB_OK;
	case O2IB_GET_REQ:
		if (type != O2IB_HDR_GET)
			return O2IB_BAD_HEADER;
		if (check_desc(&msg->desc) ||
		    msg->desc.length < le32_to_cpu(msg->hdr->get.sink_length))
			return O2IB_BAD_DESCRIPTOR;
		return O2IB_OK;
	case O2IB_GET_SHORT:
		if (type != O2IB_HDR_GET ||
		    le32_to_cpu(msg->hdr->get.sink_length) > O2IB_MAX_SHORT_GET)
			return O2IB_BAD_HEADER;
		return O2IB_OK;
	case O2IB_PUT_ACK:
		return check_desc(&msg->desc);
	default:
		return O2IB_OK;
	}
}

/* Checks all that can be checked without knowing the connection. */
enum o2ib_reason o2ib_decode(const void *bytes, size_t size,
			     struct o2ib_msg *msg)
{
	struct o2ib_reader in = { .at = bytes, .left = size };
	u32 sum;

	memset(msg, 0, sizeof(*msg));
	if (size < O2IB_ENVELOPE_SIZE)
		return O2IB_BAD_LENGTH;
	if (!take_magic(&in, O2IB_MAGIC))
		return O2IB_BAD_MAGIC;
	if (take16(&in) != O2IB_VERSION)
		return O2IB_BAD_VERSION;

	msg->type = take8(&in);
	msg->credits = take8(&in);
	msg->length = take32(&in);
	sum = take32(&in);
	msg->src.nid = take64(&in);
	msg->src.stamp = take64(&in);
	msg->dst.nid = take64(&in);
	msg->dst.stamp = take64(&in);

	if (msg->length < O2IB_ENVELOPE_SIZE || msg->length > size)
		return O2IB_BAD_LENGTH;
	if (sum && sum != checksum(bytes, msg->length, false) &&
	    sum != checksum(bytes, msg->length, true))
		return O2IB_BAD_CHECKSUM;
	if (msg->src.nid == O2IB_NID_ANY)
		return O2IB_BAD_SOURCE;

	in.left = msg->length - O2IB_ENVELOPE_SIZE;
	if (!take_body(&in, msg))
		return O2IB_BAD_TYPE;
	return in.overrun ? O2IB_BAD_LENGTH : check_body(msg);
}

static void emit_limits(u8 **out, const struct o2ib_limits *limits)
{
	emit16(out, limits->depth);
	emit16(out, limits->frags);
	emit32(out, limits->msg_size);
}

static void emit_hdr(u8 **out, const struct o2ib_hdr *hdr)
{
	memcpy(*out, hdr, sizeof(*hdr));
	*out += sizeof(*hdr);
}

static void emit_desc(u8 **out, const struct o2ib_desc *desc)
{
	emit32(out, desc->rkey);
	emit32(out, 1);
	emit32(out, desc->first.length);
	emit64(out, desc->first.addr);
}

static void emit_body(u8 **out, const struct o2ib_msg *msg)
{
	switch (msg->type) {
	case O2IB_CONNREQ:
	case O2IB_CONNACK:
		emit_limits(out, &msg->limits);
		break;
	case O2IB_IMMEDIATE:
		emit_hdr(out, msg->hdr);
		*out += le32_to_cpu(msg->hdr->payload_length);
		break;
	case O2IB_PUT_REQ:
	case O2IB_GET_REQ:
	case O2IB_GET_SHORT:
		emit_hdr(out, msg->hdr);
		emit64(out, msg->cookie);
		if (msg->type == O2IB_GET_REQ)
			emit_desc(out, &msg->desc);
		break;
	case O2IB_PUT_ACK:
		emit64(out, msg->cookie);
		emit64(out, msg->sink_cookie);
		emit_desc(out, &msg->desc);
		break;
	case O2IB_PUT_NAK:
	case O2IB_PUT_DONE:
	case O2IB_GET_DONE:
	case O2IB_GET_DATA:
		emit64(out, msg->cookie);
		emit32(out, msg->status);
		if (msg->type == O2IB_GET_DATA)
			*out += msg->status;
		break;
	case O2IB_HELLO ... O2IB_BYE:
		emit64(out, msg->name);
		emit64(out, msg->value);
		break;
	case O2IB_WITHDRAW:
		emit64(out, msg->cookie);
		break;
	}
}

/*
 * Returns the message's length. That counts the payload of an IMMEDIATE or a
 * GET_DATA, which comes last and is for the caller to fill in.
 */
u32 o2ib_encode(const struct o2ib_msg *msg, void *bytes)
{
	u8 *out = bytes;
	u32 length;

	emit32(&out, O2IB_MAGIC);
	emit16(&out, O2IB_VERSION);
	emit8(&out, msg->type);
	emit8(&out, o2ib_is_handshake(msg->type) ? msg->limits.extensions :
						   msg->credits);
	emit32(&out, 0);	/* length */
	emit32(&out, 0);	/* checksum */
	emit64(&out, msg->src.nid);
	emit64(&out, msg->src.stamp);
	emit64(&out, msg->dst.nid);
	emit64(&out, msg->dst.stamp);
	emit_body(&out, msg);

	length = out - (u8 *)bytes;
	put_unaligned_le32(length, bytes + LENGTH_OFFSET);
	return length;
}

/* Of a message that o2ib_encode() wrote. */
u32 o2ib_encoded_length(const void *bytes)
{
	return get_unaligned_le32(bytes + LENGTH_OFFSET);
}

/* False if these bytes are no o2ib reject. Fields that are cut off read 0. */
bool o2ib_decode_reject(const void *bytes, size_t size,
			struct o2ib_reject *reject)
{
	struct o2ib_reader in = { .at = bytes, .left = size };
	struct o2ib_reader again = in;

	if (!take_magic(&in, O2IB_MAGIC)) {
		in = again;
		if (!take_magic(&in, LNET_MAGIC))
			return false;
	}
	reject->version = take16(&in);
	reject->code = take8(&in);
	if (in.overrun)
		return false;

	take8(&in);
	reject->limits.extensions = 0;
	reject->stamp = take64(&in);
	take_limits(&in, &reject->limits);
	return true;
}

void o2ib_encode_reject(const struct o2ib_reject *reject, void *bytes)
{
	u8 *out = bytes;

	emit32(&out, O2IB_MAGIC);
	emit16(&out, reject->version);
	emit8(&out, reject->code);
	emit8(&out, 0);
	emit64(&out, reject->stamp);
	emit_limits(&out, &reject->limits);
}
