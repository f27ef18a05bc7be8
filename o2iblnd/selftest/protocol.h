/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a self-test source says to its target. This header also compiles in
 * user space.
 *
 * Everything goes to portal SELFTEST_PORTAL, at offset 0. The match bits are
 *
 *	63..56 kind   55..24 run   23..16 attempt   15..0 slot
 *
 * The source picks the run at random; run and attempt name a session. OPEN,
 * AUDIT and CLOSE are PUTs of no bytes, acknowledged once they have been done.
 *
 * OPEN		Sets a session up, in place of any earlier one of that source
 *		and run. "slot" is the number of buffers, and hdr_data is a
 *		struct selftest_open. The outcome is read with STATUS. The
 *		earlier session is audited, and its "wrong" is carried over.
 * STATUS	A GET of the session's struct selftest_status, from slot 0.
 * DATA		A PUT (with ACK) to, or a GET from, one buffer; truncated to
 *		fit. With SELFTEST_VERIFY the bytes are selftest_word()'s: a
 *		PUT's seed is its hdr_data, little-endian, and a GET's is the
 *		run. A buffer then takes one PUT at a time.
 * AUDIT	The target checks every byte that should not have changed.
 * CLOSE	Ends the session. An idle one also ends by itself.
 * MISS		Matches nothing.
 *
 * A source sends OPEN, STATUS, DATA..., then AUDIT and STATUS if it verifies,
 * then CLOSE. One that goes on after a failure opens the next attempt.
 */
#ifndef O2IB_SELFTEST_PROTOCOL_H
#define O2IB_SELFTEST_PROTOCOL_H

#include <linux/types.h>

#define SELFTEST_PORTAL		60
#define SELFTEST_MAGIC		0x3154534f	/* "OST1" */
#define SELFTEST_MAX_SLOTS	1024
#define SELFTEST_MAX_OFFSET	4095
#define SELFTEST_KIND_SHIFT	56

enum selftest_kind {
	SELFTEST_OPEN = 1,
	SELFTEST_AUDIT,
	SELFTEST_CLOSE,
	SELFTEST_STATUS,
	SELFTEST_DATA,
	SELFTEST_MISS,
};

enum selftest_layout {
	SELFTEST_PAGES,		/* one fragment a page */
	SELFTEST_CONTIGUOUS,	/* one fragment */
	SELFTEST_GAPS,		/* fragments that start and end mid-page */
	SELFTEST_LAYOUTS
};

#define SELFTEST_VERIFY		0x01
#define SELFTEST_GET		0x02	/* the buffers are read, not written */

struct selftest_open {
	__le32 size;
	__le16 offset;		/* of each buffer in its first page */
	__u8 layout;
	__u8 flags;
};

enum selftest_verdict {
	SELFTEST_READY,
	SELFTEST_INVALID,
	SELFTEST_NO_MEMORY,
};

struct selftest_status {
	__le32 magic;
	__le32 verdict;
	__le64 messages;	/* DATA that succeeded; kept if verifying */
	__le64 wrong;		/* checks that found a wrong byte */
};

static inline __u64 selftest_match(enum selftest_kind kind, __u32 run,
				   __u8 attempt, __u16 slot)
{
	return (__u64)kind << SELFTEST_KIND_SHIFT | (__u64)run << 24 |
	       (__u64)attempt << 16 | slot;
}

/* Bytes 8 * index to 8 * index + 7 of a message, least significant first. */
static inline __u64 selftest_word(__u64 seed, __u64 index)
{
	return (seed + index) * 0x9e3779b97f4a7c15ULL;
}

#endif
