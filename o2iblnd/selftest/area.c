// SPDX-License-Identifier: GPL-2.0
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/mm.h>
#include <linux/ratelimit.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "area.h"

#define GUARD_BYTE	0xa5
#define GAP_BEFORE	40
#define GAP_AFTER	21

/* The vector runs on past the data, so that an overrun lands on guards. */
static unsigned int cell_count(const struct area_shape *shape)
{
	switch (shape->layout) {
	case SELFTEST_CONTIGUOUS:
		return 1;
	case SELFTEST_GAPS:
		return shape->size / (PAGE_SIZE - GAP_BEFORE - GAP_AFTER) + 3;
	default:
		return (shape->offset + shape->size) / PAGE_SIZE + 2;
	}
}

static u32 cell_size(const struct area_shape *shape)
{
	if (shape->layout != SELFTEST_CONTIGUOUS)
		return PAGE_SIZE;
	return PAGE_ALIGN(shape->offset + shape->size) + 2 * PAGE_SIZE;
}

size_t area_footprint(const struct area_shape *shape)
{
	return (size_t)cell_count(shape) * cell_size(shape);
}

static void place_fragment(struct area *area, unsigned int index, u8 *cell,
			   const struct area_shape *shape)
{
	struct bio_vec *fragment = &area->fragments[index];
	u32 start = index ? 0 : shape->offset;
	u32 end = area->cell_size - area->lead;

	if (shape->layout == SELFTEST_GAPS) {
		if (index)
			start = GAP_BEFORE;
		end = max_t(u32, end - GAP_AFTER, start + 1);
	}
	fragment->bv_page = virt_to_page(cell + area->lead);
	fragment->bv_offset = start;
	fragment->bv_len = end - start;
}

static u8 *cell_of(const struct area *area, const struct bio_vec *fragment)
{
	return page_address(fragment->bv_page) - area->lead;
}

static u8 *bytes_of(const struct bio_vec *fragment)
{
	return page_address(fragment->bv_page) + fragment->bv_offset;
}

int area_alloc(struct area *area, const struct area_shape *shape)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;
	unsigned int i = cell_count(shape);

	area->fragments = kvcalloc(i, sizeof(*area->fragments), GFP_KERNEL);
	if (!area->fragments)
		return -ENOMEM;
	area->count = i;
	area->size = shape->size;
	area->cell_size = cell_size(shape);
	area->lead = shape->layout == SELFTEST_CONTIGUOUS ? PAGE_SIZE : 0;

	/* Backwards, or fresh pages would be contiguous by luck. */
	while (i--) {
		u8 *cell = alloc_pages_exact(area->cell_size, gfp);

		if (!cell) {
			area_free(area);
			return -ENOMEM;
		}
		memset(cell, GUARD_BYTE, area->cell_size);
		place_fragment(area, i, cell, shape);
	}
	cond_resched();
	return 0;
}

void area_free(struct area *area)
{
	unsigned int i;

	for (i = 0; i < area->count; i++)
		if (area->fragments[i].bv_page)
			free_pages_exact(cell_of(area, &area->fragments[i]),
					 area->cell_size);
	kvfree(area->fragments);
	*area = (struct area) {};
}

void area_iter(const struct area *area, struct iov_iter *iter)
{
	iov_iter_bvec(iter, READ, area->fragments, area->count, area->size);
}

void *area_start(const struct area *area)
{
	return bytes_of(area->fragments);
}

static u8 pattern_byte(u64 seed, u32 position)
{
	return selftest_word(seed, position / 8) >> position % 8 * 8;
}

static void write_pattern(u8 *at, u64 seed, u32 position, u32 end)
{
	while (position < end) {
		if (position % 8 || end - position < 8) {
			*at++ = pattern_byte(seed, position++);
		} else {
			__le64 word = cpu_to_le64(selftest_word(seed, position / 8));

			__builtin_memcpy(at, &word, 8);
			at += 8;
			position += 8;
		}
	}
}

/* Returns the position of the first wrong byte, or @end. */
static u32 match_pattern(const u8 *at, u64 seed, u32 position, u32 end)
{
	while (position < end) {
		if (position % 8 == 0 && end - position >= 8) {
			__le64 word;

			__builtin_memcpy(&word, at, 8);
			if (le64_to_cpu(word) == selftest_word(seed, position / 8)) {
				at += 8;
				position += 8;
				continue;
			}
		}
		if (*at++ != pattern_byte(seed, position))
			break;
		position++;
	}
	return position;
}

void area_fill(const struct area *area, u64 seed)
{
	const struct bio_vec *fragment = area->fragments;
	u32 position, end;

	for (position = 0; position < area->size; position = end, fragment++) {
		end = min(position + fragment->bv_len, area->size);
		write_pattern(bytes_of(fragment), seed, position, end);
	}
}

/* Only the data: a damaged guard stays damaged until it is seen. */
void area_wipe(const struct area *area)
{
	const struct bio_vec *fragment = area->fragments;
	u32 left, length;

	for (left = area->size; left; left -= length, fragment++) {
		length = min(left, fragment->bv_len);
		memset(bytes_of(fragment), GUARD_BYTE, length);
	}
}

/* Is everything but the first @length bytes of data still guard bytes? */
bool area_untouched_after(const struct area *area, u32 length)
{
	unsigned int i;

	for (i = 0; i < area->count; i++) {
		const struct bio_vec *fragment = &area->fragments[i];
		u32 used = min(length, fragment->bv_len);
		u32 start = area->lead + fragment->bv_offset, end = start + used;
		const u8 *cell = cell_of(area, fragment);

		if (memchr_inv(cell, GUARD_BYTE, start) ||
		    memchr_inv(cell + end, GUARD_BYTE, area->cell_size - end)) {
			pr_err_ratelimited("wrong bytes: a guard of fragment %u was overwritten\n",
					   i);
			return false;
		}
		length -= used;
	}
	return true;
}

/* Does it hold @length bytes of the pattern, and guard bytes elsewhere? */
bool area_holds(const struct area *area, u64 seed, u32 length)
{
	const struct bio_vec *fragment = area->fragments;
	u32 position, end;

	for (position = 0; position < length; fragment++) {
		end = min(position + fragment->bv_len, length);
		position = match_pattern(bytes_of(fragment), seed, position, end);
		if (position < end) {
			pr_err_ratelimited("wrong bytes: from byte %u of %u\n",
					   position, length);
			return false;
		}
	}
	return area_untouched_after(area, length);
}
