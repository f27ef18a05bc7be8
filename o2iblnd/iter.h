/* SPDX-License-Identifier: GPL-2.0 */
/* Taking over a caller's bio_vec iterator. */
#ifndef O2IB_ITER_H
#define O2IB_ITER_H

#include <linux/bvec.h>
#include <linux/kernel.h>
#include <linux/mm.h>
#include <linux/uio.h>

/* Is it empty, or over bio_vecs that really hold as much as it says? */
static inline bool o2ib_iter_valid(const struct iov_iter *iter)
{
	size_t wanted = iov_iter_count(iter), held = 0;
	unsigned long i;

	if (!wanted)
		return true;
	if (!iov_iter_is_bvec(iter))
		return false;

	wanted += iter->iov_offset;
	for (i = 0; i < iter->nr_segs && held < wanted; i++)
		held += iter->bvec[i].bv_len;
	return held >= wanted;
}

/* @length bytes of @whole from @offset on. READ makes a sink, WRITE a source. */
static inline struct iov_iter o2ib_iter_slice(const struct iov_iter *whole,
					      unsigned int direction,
					      size_t offset, size_t length)
{
	struct iov_iter slice;

	if (!length) {
		iov_iter_bvec(&slice, direction, NULL, 0, 0);
		return slice;
	}
	offset += whole->iov_offset;
	iov_iter_bvec(&slice, direction, whole->bvec, whole->nr_segs,
		      offset + length);
	iov_iter_advance(&slice, offset);
	return slice;
}

/* A walk over the non-empty runs of contiguous memory in an iterator. */
struct o2ib_runs {
	const struct bio_vec *vec;
	size_t skip;
	size_t left;
};

static inline struct o2ib_runs o2ib_runs_of(const struct iov_iter *iter)
{
	return (struct o2ib_runs) {
		iter->bvec, iter->iov_offset, iov_iter_count(iter)
	};
}

/*
 * The run's offset is inside its first page. A long one is cut where a page
 * ends, within @longest (whole pages), since a cut elsewhere would be a gap.
 */
static inline bool o2ib_next_run(struct o2ib_runs *runs, struct bio_vec *run,
				 size_t longest)
{
	size_t offset;

	if (!runs->left)
		return false;
	while (runs->skip >= runs->vec->bv_len)
		runs->skip -= runs->vec++->bv_len;

	offset = runs->vec->bv_offset + runs->skip;
	run->bv_page = pfn_to_page(page_to_pfn(runs->vec->bv_page) +
				   offset / PAGE_SIZE);
	run->bv_offset = offset % PAGE_SIZE;
	run->bv_len = min3(runs->left, runs->vec->bv_len - runs->skip,
			   longest - run->bv_offset);
	runs->skip += run->bv_len;
	runs->left -= run->bv_len;
	return true;
}

/* Copies all of @source to @sink, which must be as long. */
static inline void o2ib_iter_copy(struct iov_iter sink,
				  const struct iov_iter *source)
{
	struct o2ib_runs runs = o2ib_runs_of(source);
	struct bio_vec run;

	while (o2ib_next_run(&runs, &run, PAGE_SIZE))
		copy_page_to_iter(run.bv_page, run.bv_offset, run.bv_len, &sink);
}

#endif
