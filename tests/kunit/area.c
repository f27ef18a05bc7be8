// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

#include "area.h"
#include "iter.h"

#define GUARD		0xa5
#define PIECE		3001

static void area_release(void *data)
{
	struct area *area = data;

	free_pages_exact(area->memory, area->size);
	kfree(area->vec);
	kfree(area);
}

static unsigned int lay_out(struct area *area, enum layout layout)
{
	unsigned int pages = area->size / PAGE_SIZE, count = 0, i;

	if (layout == CONTIGUOUS) {
		bvec_set_virt(area->vec, area->memory, area->size);
		return 1;
	}
	/* Backwards, so that no page follows its neighbour in memory. */
	for (i = pages; i--;) {
		u8 *page = area->memory + i * PAGE_SIZE;

		if (layout == GAPS && i % 5 == 0)
			bvec_set_virt(&area->vec[count++], page, 0);
		if (layout == GAPS)
			bvec_set_virt(&area->vec[count++], page + 7 + i % 64, PIECE);
		else
			bvec_set_virt(&area->vec[count++], page, PAGE_SIZE);
	}
	return count;
}

struct area *area_new(struct kunit *test, enum layout layout, size_t offset,
		      size_t length)
{
	size_t pages = (offset + length) / (layout == GAPS ? PIECE : PAGE_SIZE) + 2;
	struct area *area = kzalloc(sizeof(*area), GFP_KERNEL | __GFP_NOFAIL);

	area->size = pages * PAGE_SIZE;
	area->memory = alloc_pages_exact(area->size, GFP_KERNEL);
	area->vec = kcalloc(2 * pages, sizeof(*area->vec), GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, area->memory && area->vec);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, area_release, area), 0);

	memset(area->memory, GUARD, area->size);
	iov_iter_bvec(&area->iter, READ, area->vec, lay_out(area, layout),
		      offset + length);
	iov_iter_advance(&area->iter, offset);
	return area;
}

void area_free(struct kunit *test, struct area *area)
{
	kunit_release_action(test, area_release, area);
}

/* A prime period, so that bytes in the wrong place show. */
#define PERIOD		4099

static const u8 *pattern_at(u8 seed, size_t position)
{
	static u8 pattern[PERIOD + PAGE_SIZE];
	size_t i;

	if (!pattern[1])
		for (i = sizeof(pattern); i--;)
			pattern[i] = (i % PERIOD * (i % PERIOD + 130) >> 1) % 163;
	return pattern + (position + seed * 17) % PERIOD;
}

void area_fill(struct area *area, u8 seed)
{
	struct o2ib_runs runs = o2ib_runs_of(&area->iter);
	struct bio_vec run;
	size_t done;

	for (done = 0; o2ib_next_run(&runs, &run, PAGE_SIZE); done += run.bv_len)
		memcpy(bvec_virt(&run), pattern_at(seed, done), run.bv_len);
}

/* Wipes what it has checked, so that all the memory must then be guard. */
bool area_holds(const struct area *area, u8 seed, size_t length)
{
	struct o2ib_runs runs = o2ib_runs_of(&area->iter);
	struct bio_vec run;
	size_t done;

	runs.left = length;
	for (done = 0; o2ib_next_run(&runs, &run, PAGE_SIZE); done += run.bv_len) {
		if (memcmp(bvec_virt(&run), pattern_at(seed, done), run.bv_len))
			return false;
		memset(bvec_virt(&run), GUARD, run.bv_len);
	}
	return !memchr_inv(area->memory, GUARD, area->size);
}
