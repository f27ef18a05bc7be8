/* SPDX-License-Identifier: GPL-2.0 */
/* Test memory in a chosen layout, with guard bytes all round it. */
#ifndef O2IB_KUNIT_AREA_H
#define O2IB_KUNIT_AREA_H

#include <linux/bvec.h>
#include <linux/uio.h>

#include "framework.h"

enum layout {
	PAGES,		/* single pages */
	CONTIGUOUS,	/* one long bio_vec */
	GAPS,		/* pieces that start and end mid-page, some empty */
	LAYOUTS
};

struct area {
	u8 *memory;
	size_t size;
	struct bio_vec *vec;
	struct iov_iter iter;
};

struct area *area_new(struct kunit *test, enum layout layout, size_t offset,
		      size_t length);
void area_free(struct kunit *test, struct area *area);
void area_fill(struct area *area, u8 seed);
/* Are its first @length bytes what area_fill() writes, and all else untouched? */
bool area_holds(const struct area *area, u8 seed, size_t length);

#endif
