// SPDX-License-Identifier: GPL-2.0
/*
 * Memory that the target writes to. Its fragments are uneven, unaligned and in
 * falling order of address, with guard bytes on both sides of each.
 */
#include <string.h>
#include <sys/param.h>

#include "peer.h"

#define GUARD_SIZE	13
#define GUARD_BYTE	0xa5

static size_t span(uint32_t length, unsigned int pieces)
{
	return length + (pieces + 1) * GUARD_SIZE;
}

struct region *sink_new(uint32_t length, unsigned int pieces)
{
	struct region *region = region_get(span(length, MOST_FRAGMENTS));
	uint32_t left = length;
	uint8_t *end;

	pieces = MAX(1, MIN(MIN(pieces, MOST_FRAGMENTS), length));
	end = region->bytes + span(length, pieces);
	memset(region->bytes, GUARD_BYTE, span(length, pieces));
	region->sink_length = length;
	region->sink.rkey = region->mr->rkey;
	region->sink.count = pieces;

	for (unsigned int i = 0; i < pieces; i++) {
		uint32_t share = left / (pieces - i);

		if (i + 1 < pieces)
			share -= share * (i % 3) / 3;
		end -= GUARD_SIZE + share;
		region->sink.fragments[i].address = (uintptr_t)end;
		region->sink.fragments[i].length = share;
		left -= share;
	}
	return region;
}

static bool untouched(const uint8_t *bytes, size_t size)
{
	while (size--)
		if (*bytes++ != GUARD_BYTE)
			return false;
	return true;
}

/* The first @length bytes in order, until the next call. No other may differ. */
const uint8_t *sink_gather(const struct region *region, uint32_t length)
{
	static uint8_t gathered[MOST_PAYLOAD];
	bool clean = untouched(region->bytes, GUARD_SIZE);
	uint32_t done = 0;

	if (length > region->sink_length)
		fail("the target claims %u bytes in a sink of %u", length,
		     region->sink_length);
	for (uint32_t i = 0; i < region->sink.count; i++) {
		const struct fragment *piece = &region->sink.fragments[i];
		const uint8_t *bytes = (const uint8_t *)piece->address;
		uint32_t used = MIN(piece->length, length - done);

		memcpy(gathered + done, bytes, used);
		done += used;
		clean &= untouched(bytes + used,
				   piece->length - used + GUARD_SIZE);
	}
	if (!clean)
		fail("the target wrote outside the bytes that it reported");
	return gathered;
}
