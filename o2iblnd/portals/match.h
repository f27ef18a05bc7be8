/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a request matches a posted buffer, and which bytes it gets. */
#ifndef O2IB_PORTALS_MATCH_H
#define O2IB_PORTALS_MATCH_H

#include <o2iblnd/o2iblnd.h>

struct o2ib_offer {
	struct o2ib_buffer_config config;
	unsigned int used;	/* requests so far */
	u32 running_offset;
};

struct o2ib_wanted {
	unsigned int operation;	/* O2IB_BUFFER_PUT or O2IB_BUFFER_GET */
	u64 nid;
	u32 pid;
	u32 portal;
	u64 match_bits;
	u32 offset;
	u32 length;
};

struct o2ib_extent {
	u32 offset;
	u32 length;
};

enum o2ib_match {
	O2IB_MATCH_NEXT,	/* try the next buffer */
	O2IB_MATCH_DROP,	/* this is the one, but the request does not fit */
	O2IB_MATCH_TAKEN,
};

enum o2ib_match o2ib_match(struct o2ib_offer *offer,
			   const struct o2ib_wanted *wanted,
			   struct o2ib_extent *range);
bool o2ib_offer_used_up(const struct o2ib_offer *offer);

#endif
