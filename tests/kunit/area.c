// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

#include "area.h"
#include "iter.h"

#define GUARD		0xa5
#define PIECE		3001

static void area_release(struct kunit_resource *resource)
{
	struct area *area = resource->data;

	free_pages_exact(area->memory, area->size);
	kfree(area->vec);
	kfree(area);
}

static bool is_area(struct kunit *test, struct kunit_resource *resource, void *area)
{
	return resource->data == area;
}

static struct bio_vec piece(void *start, unsigned int length)
{
	return (struct bio_vec) {
		.bv_page = virt_to_page(start),
		.bv_offset = offset_in_page(start),
		.bv_len = length,
	};
}

static unsigned int lay_out(struct area *area, enum layout layout)
{
	unsigned int pages = area->size / PAGE_SIZE, count = 0, i;

	if (layout == CONTIGUOUS) {
		area->vec[0] = piece(area->memory, area->size);
		return 1;
	}
	/* Backwards, so that no page follows its neighbour in memory. */
	for (i = pages; i--;) {
		u8 *page = area->memory + i * PAGE_SIZE;

		if (layout == GAPS && i % 5 == 0)
			area->vec[count++] = piece(page, 0);
		if (layout == GAPS)
			area->vec[count++] = piece(page + 7 + i % 64, PIECE);
		else
			area->vec[count++] = piece(page, PAGE_SIZE);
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
	KUNIT_ASSERT_TRUE(test, kunit_alloc_resource(test, NULL, area_release, GFP_KERNEL, area));

	memset(area->memory, GUARD, area->size);
	iov_iter_bvec(&area->iter, READ, area->vec, lay_out(area, layout),
		      offset + length);
	iov_iter_advance(&area->iter, offset);
	return area;
}

void area_free(struct kunit *test, struct area *area)
{
	KUNIT_EXPECT_EQ(test, kunit_destroy_resource(test, is_area, area), 0);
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

static void *address_of(const struct bio_vec *run)
{
	return page_address(run->bv_page) + run->bv_offset;
}

void area_fill(struct area *area, u8 seed)
{
	struct o2ib_runs runs = o2ib_runs_of(&area->iter);
	struct bio_vec run;
	size_t done;

	for (done = 0; o2ib_next_run(&runs, &run, PAGE_SIZE); done += run.bv_len)
		memcpy(address_of(&run), pattern_at(seed, done), run.bv_len);
}

/* Wipes what it has checked, so that all the memory must then be guard. */
bool area_holds(const struct area *area, u8 seed, size_t length)
{
	struct o2ib_runs runs = o2ib_runs_of(&area->iter);
	struct bio_vec run;
	size_t done;

	runs.left = length;
	for (done = 0; o2ib_next_run(&runs, &run, PAGE_SIZE); done += run.bv_len) {
		if (memcmp(address_of(&run), pattern_at(seed, done), run.bv_len))
			return false;
		memset(address_of(&run), GUARD, run.bv_len);
	}
	return !memchr_inv(area->memory, GUARD, area->size);
}
