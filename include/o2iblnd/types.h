/* SPDX-License-Identifier: GPL-2.0 */
/* Addresses, the LNet header and results: what both interfaces share. */
#ifndef O2IBLND_TYPES_H
#define O2IBLND_TYPES_H

#include <linux/types.h>

/* The largest payload of one message. */
#define O2IB_MTU		1048576U

/*
 * A NID is a u64: a net in the upper half and an IPv4 address, as an integer,
 * in the lower. A net is a type in its upper half and a number in its lower.
 */
#define O2IB_NET_TYPE_O2IB	5
#define O2IB_NET_TYPE_LO	9
#define O2IB_NID_LO		((u64)O2IB_NET_TYPE_LO << 48)
#define O2IB_NID_ANY		(~0ULL)
#define O2IB_PID_LUSTRE		12345
#define O2IB_PID_ANY		(~0U)

static inline u32 o2ib_make_net(u16 number)
{
	return O2IB_NET_TYPE_O2IB << 16 | number;
}

static inline u64 o2ib_make_nid(u32 net, u32 addr)
{
	return (u64)net << 32 | addr;
}

static inline u32 o2ib_nid_net(u64 nid)
{
	return nid >> 32;
}

static inline u32 o2ib_nid_addr(u64 nid)
{
	return (u32)nid;
}

/* Text returned by value, for use as in printk("%s", o2ib_nid_name(nid).s). */
struct o2ib_name {
	char s[40];
};

/**
 * o2ib_nid_name() - write a NID as LNet does: "192.0.2.1@o2ib3"
 * @nid: a NID of any net type
 *
 * Return: the text.
 */
struct o2ib_name o2ib_nid_name(u64 nid);

/**
 * o2ib_parse_nid() - read an o2ib NID, or "0@lo"
 * @text: in either case; surrounding space and a leading "12345-" are allowed
 * @nid: set on success
 *
 * Return: NULL on success, or else a phrase that says what is wrong.
 */
const char *o2ib_parse_nid(const char *text, u64 *nid);

enum o2ib_hdr_type {
	O2IB_HDR_ACK,
	O2IB_HDR_PUT,
	O2IB_HDR_GET,
	O2IB_HDR_REPLY,
};

/* Means something only to its creator; all ones in a PUT asks for no ACK. */
struct o2ib_handle {
	u64 opaque[2];
} __packed;

/* The 72-byte LNet header, as it is on the wire. */
struct o2ib_hdr {
	__le64 dst_nid;
	__le64 src_nid;
	__le32 dst_pid;
	__le32 src_pid;
	__le32 type;
	__le32 payload_length;
	struct o2ib_handle handle;
	__le64 match_bits;
	union {
		struct {
			__le32 accepted;
		} __packed ack;
		struct {
			u64 hdr_data;
			__le32 portal;
			__le32 offset;
		} __packed put;
		struct {
			__le32 portal;
			__le32 offset;
			__le32 sink_length;
		} __packed get;
	};
} __packed;

/**
 * enum o2ib_blame - whose fault a failure was
 * @O2IB_BLAME_NONE: nobody's: success, or the sender gave up
 * @O2IB_BLAME_LOCAL: this node's
 * @O2IB_BLAME_REMOTE: the peer's; it was heard from
 * @O2IB_BLAME_NETWORK: silence, so the path or a dead peer
 */
enum o2ib_blame {
	O2IB_BLAME_NONE,
	O2IB_BLAME_LOCAL,
	O2IB_BLAME_REMOTE,
	O2IB_BLAME_NETWORK,
};

/**
 * struct o2ib_result - how a message ended
 * @error: 0 or a negative errno
 * @blame: whose fault @error was
 * @length: bytes moved, never more than the buffer holds; 0 on failure. For a
 *          sender, these are the bytes that left: the peer may keep fewer
 * @unsent: it failed before leaving this node, so a resend makes no duplicate
 * @cause: @error in words, as a static string
 */
struct o2ib_result {
	int error;
	enum o2ib_blame blame;
	u32 length;
	bool unsent;
	const char *cause;
};

#endif
