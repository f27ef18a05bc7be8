/* SPDX-License-Identifier: GPL-2.0 */
/* A message's memory in a chosen layout, with guard bytes all round it. */
#ifndef O2IB_SELFTEST_AREA_H
#define O2IB_SELFTEST_AREA_H

#include <linux/bvec.h>
#include <linux/uio.h>

#include "protocol.h"

struct area_shape {
	u32 size;
	u32 offset;
	u32 layout;
};

/* Each fragment lies in an allocation of its own: a cell. */
struct area {
	struct bio_vec *fragments;
	unsigned int count;
	u32 size;
	u32 cell_size;
	u32 lead;	/* from a cell's start to its fragment's page */
};

size_t area_footprint(const struct area_shape *shape);
int area_alloc(struct area *area, const struct area_shape *shape);
void area_free(struct area *area);
void area_iter(const struct area *area, struct iov_iter *iter);
void *area_start(const struct area *area);

void area_fill(const struct area *area, u64 seed);
void area_wipe(const struct area *area);
bool area_holds(const struct area *area, u64 seed, u32 length);
bool area_untouched_after(const struct area *area, u32 length);

#endif
