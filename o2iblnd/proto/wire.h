/* SPDX-License-Identifier: GPL-2.0 */
/* The codec: bytes to checked messages and back. See docs/protocol.md. */
#ifndef O2IB_PROTO_WIRE_H
#define O2IB_PROTO_WIRE_H

#include "proto/reason.h"

#define O2IB_MAGIC		0x0be91b91
#define O2IB_VERSION		0x12
#define O2IB_MSG_SIZE		4096
/* By agreement: 4 KiB of payload and a small message. Seven fill a slab. */
#define O2IB_LARGE_MSG_SIZE	4608
#define O2IB_ENVELOPE_SIZE	48
#define O2IB_HANDSHAKE_SIZE	56
#define O2IB_REJECT_SIZE	24
#define O2IB_PAYLOAD_OFFSET	(O2IB_ENVELOPE_SIZE + sizeof(struct o2ib_hdr))
#define O2IB_MAX_IMMEDIATE	(O2IB_MSG_SIZE - O2IB_PAYLOAD_OFFSET)
#define O2IB_MAX_SHORT_GET	(O2IB_LARGE_MSG_SIZE - O2IB_PAYLOAD_OFFSET)
/* The most that we encode, apart from payload: a GET_REQ. */
#define O2IB_MAX_ENCODED	148
#define O2IB_MAX_FRAGS		257
#define O2IB_MAX_DEPTH		255

enum o2ib_msg_type {
	O2IB_CONNREQ	= 0xc0,
	O2IB_CONNACK	= 0xc1,
	O2IB_NOOP	= 0xd0,
	O2IB_IMMEDIATE	= 0xd1,
	O2IB_PUT_REQ	= 0xd2,
	O2IB_PUT_NAK	= 0xd3,
	O2IB_PUT_ACK	= 0xd4,
	O2IB_PUT_DONE	= 0xd5,
	O2IB_GET_REQ	= 0xd6,
	O2IB_GET_DONE	= 0xd7,
	/* Only with O2IB_EXT_LARGE: a GET whose answer holds the bytes. */
	O2IB_GET_SHORT	= 0xe0,
	O2IB_GET_DATA	= 0xe1,
	/* Only with O2IB_EXT_REPLAY. */
	O2IB_HELLO	= 0xe8,
	O2IB_ASK	= 0xe9,
	O2IB_TELL	= 0xea,
	O2IB_BYE	= 0xeb,
	O2IB_WITHDRAW	= 0xec,
};

/* Statuses are x86's errno values, whatever this machine's are. */
#define O2IB_STATUS_FAILED	(-22)
#define O2IB_STATUS_TOO_LARGE	(-27)
#define O2IB_STATUS_NO_MATCH	(-61)
#define O2IB_STATUS_DROPPED	(-104)	/* only for a request that continues a transfer */

/* One incarnation of an interface. */
struct o2ib_end {
	u64 nid;
	u64 stamp;
};

struct o2ib_limits {
	u16 depth;
	u16 frags;
	u32 msg_size;
	u8 extensions;	/* in place of a handshake's credits */
};

struct o2ib_frag {
	u64 addr;
	u32 length;
};

/* Where a sink is. We send only @first; a peer may send more. */
struct o2ib_desc {
	u32 rkey;
	u32 nr_frags;
	u32 length;
	struct o2ib_frag first;
	/* Decoded only: every fragment, still in wire form. */
	const u8 *frags;
	bool big_endian;
};

/* A decoded message points into the bytes that it came from. */
struct o2ib_msg {
	u8 type;
	u8 credits;
	u32 length;			/* decoded only */
	struct o2ib_end src;
	struct o2ib_end dst;
	struct o2ib_limits limits;	/* CONNREQ, CONNACK */
	const struct o2ib_hdr *hdr;	/* IMMEDIATE and requests */
	const void *payload;		/* IMMEDIATE, GET_DATA; decoded only */
	u64 cookie;			/* requests, and echoed by answers */
	u64 sink_cookie;		/* PUT_ACK, for PUT_DONE to echo */
	s32 status;			/* PUT_NAK, the DONEs, GET_DATA */
	struct o2ib_desc desc;		/* PUT_ACK, GET_REQ */
	u64 name;			/* session messages: of a connection */
	u64 value;			/* likewise: a count, or an identity */
};

enum o2ib_reject_code {
	O2IB_REJECT_NONE,
	O2IB_REJECT_RACE,
	O2IB_REJECT_NO_RESOURCES,
	O2IB_REJECT_FATAL,
	O2IB_REJECT_INCOMPATIBLE,
	O2IB_REJECT_STALE,
	O2IB_REJECT_FRAGS,
	O2IB_REJECT_QUEUE_SIZE,
	O2IB_REJECT_EARLY = 9,
};

struct o2ib_reject {
	u16 version;
	u8 code;
	u64 stamp;
	struct o2ib_limits limits;
};

static inline bool o2ib_is_handshake(u8 type)
{
	return type == O2IB_CONNREQ || type == O2IB_CONNACK;
}

static inline bool o2ib_is_session_message(u8 type)
{
	return type >= O2IB_HELLO && type <= O2IB_BYE;
}

/* With replay, its number among those sent on its connection. */
static inline u64 o2ib_carried_position(const struct o2ib_msg *msg)
{
	return msg->src.stamp;
}

/* With replay, the number of messages that its sender has received. */
static inline u64 o2ib_carried_count(const struct o2ib_msg *msg)
{
	return msg->dst.stamp;
}

/* A GET that is answered from source pages, and not with a REPLY. */
static inline bool o2ib_is_get_request(u8 type)
{
	return type == O2IB_GET_REQ || type == O2IB_GET_SHORT;
}

enum o2ib_reason o2ib_decode(const void *bytes, size_t size,
			     struct o2ib_msg *msg);
struct o2ib_frag o2ib_desc_frag(const struct o2ib_desc *desc, u32 index);
u32 o2ib_encode(const struct o2ib_msg *msg, void *bytes);
u32 o2ib_encoded_length(const void *bytes);
void o2ib_add_checksum(void *bytes, u32 length);
void o2ib_add_split_checksum(void *bytes, u32 split, const void *tail, u32 length);
bool o2ib_hdr_valid(const struct o2ib_hdr *hdr);

bool o2ib_decode_reject(const void *bytes, size_t size,
			struct o2ib_reject *reject);
void o2ib_encode_reject(const struct o2ib_reject *reject, void *bytes);

#endif
