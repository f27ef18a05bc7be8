// SPDX-License-Identifier: GPL-2.0
/*
 * Mapping pages for DMA. A sink must also fit one memory region, which allows no
 * gap between DMA addresses. One that does not is bounced through fresh pages.
 */
#include <linux/mempool.h>

#include "device/internal.h"
#include "iter.h"

/*
 * Scatterlists for when memory has run out, each enough for an unaligned MiB. A sink
 * keeps its list until the peer has mapped a source, so they must not share a pool.
 */
#define RESERVED_LISTS		16
#define RESERVED_LIST_LENGTH	(O2IB_MTU / PAGE_SIZE + 1)

static mempool_t *source_reserve, *sink_reserve;

static mempool_t *reserve_for(const struct o2ib_mapping *map)
{
	return map->direction == DMA_TO_DEVICE ? source_reserve : sink_reserve;
}

/* Only the filling of the pool may sleep. Later it just lends what it has. */
static void *alloc_reserved_list(gfp_t gfp, void *unused)
{
	return gfpflags_allow_blocking(gfp) ?
	       o2ib_alloc(RESERVED_LIST_LENGTH * sizeof(struct scatterlist)) : NULL;
}

static void free_reserved_list(void *list, void *unused)
{
	kvfree(list);
}

int o2ib_mapping_init(void)
{
	source_reserve = mempool_create(RESERVED_LISTS, alloc_reserved_list,
					free_reserved_list, NULL);
	sink_reserve = mempool_create(RESERVED_LISTS, alloc_reserved_list,
				      free_reserved_list, NULL);
	if (source_reserve && sink_reserve)
		return 0;
	o2ib_mapping_exit();
	return -ENOMEM;
}

void o2ib_mapping_exit(void)
{
	mempool_destroy(source_reserve);
	mempool_destroy(sink_reserve);
}

static bool alloc_list(struct o2ib_mapping *map, unsigned int count)
{
	struct sg_table *table = &map->table;

	map->reserved = sg_alloc_table(table, count, O2IB_GFP_NOW);
	if (!map->reserved)
		return true;

	table->sgl = count <= RESERVED_LIST_LENGTH ?
		     mempool_alloc(reserve_for(map), O2IB_GFP_NOW) : NULL;
	table->orig_nents = count;
	if (table->sgl)
		sg_init_table(table->sgl, count);
	return table->sgl;
}

static enum o2ib_reason map_runs(struct o2ib_device *device, struct o2ib_mapping *map,
				 const struct iov_iter *pages)
{
	size_t longest = map->mapper ? PAGE_SIZE : device->limits.max_segment;
	struct o2ib_runs runs = o2ib_runs_of(pages);
	struct sg_table *table = &map->table;
	struct scatterlist *sg;
	unsigned int count = 0;
	struct bio_vec run;

	while (o2ib_next_run(&runs, &run, longest))
		count++;
	if (!alloc_list(map, count))
		return O2IB_NO_MEMORY;

	runs = o2ib_runs_of(pages);
	for (sg = table->sgl; o2ib_next_run(&runs, &run, longest); sg = sg_next(sg))
		sg_set_page(sg, run.bv_page, run.bv_len, run.bv_offset);

	map->nr_mapped = map->mapper ?
			 map->mapper->map(device->ib->dma_device, table->sgl, count, map->direction) :
			 ib_dma_map_sg(device->ib, table->sgl, count, map->direction);
	return map->nr_mapped > 0 ? O2IB_OK : O2IB_MAP_FAILED;
}

static void unmap_runs(struct o2ib_device *device, struct o2ib_mapping *map)
{
	struct sg_table *table = &map->table;

	if (map->nr_mapped > 0 && map->mapper)
		map->mapper->unmap(device->ib->dma_device, table->sgl, table->orig_nents,
				   map->direction);
	else if (map->nr_mapped > 0)
		ib_dma_unmap_sg(device->ib, table->sgl, table->orig_nents, map->direction);
	map->nr_mapped = 0;
	if (table->sgl && map->reserved)
		mempool_free(table->sgl, reserve_for(map));
	else if (table->sgl)
		sg_free_table(table);
	table->sgl = NULL;
}

enum o2ib_reason o2ib_map_source(struct o2ib_device *device, struct o2ib_mapping *map,
				 const struct iov_iter *pages)
{
	map->direction = DMA_TO_DEVICE;
	return map_runs(device, map, pages);
}

bool o2ib_worth_registering(const struct o2ib_device *device, const struct o2ib_mapping *map)
{
	return DIV_ROUND_UP(map->nr_mapped, device->limits.max_sges) >
	       device->limits.quirks.max_gathered_writes;
}

/* A region can take a mere prefix and still report success. */
bool o2ib_region_covers(struct o2ib_device *device, struct o2ib_mapping *map,
			struct ib_mr *mr, size_t length)
{
	u32 page_size = device->limits.region_page_size;

	if (ib_map_mr_sg(mr, map->table.sgl, map->nr_mapped, NULL, page_size) !=
	    map->nr_mapped || mr->length < length)
		return false;
	mr->length = length;
	/* The rest of the address would tell the peer where our memory is. */
	mr->iova &= page_size - 1;
	return true;
}

static struct iov_iter bounce_iter(const struct o2ib_mapping *map, size_t length)
{
	struct iov_iter iter;

	iov_iter_bvec(&iter, WRITE, map->bounce, map->nr_bounce_pages, length);
	return iter;
}

/* Zeroed, because the peer may claim bytes that it never wrote. */
static bool bounce_alloc(struct o2ib_mapping *map, size_t length)
{
	unsigned int count = DIV_ROUND_UP(length, PAGE_SIZE);
	struct page *page;

	map->bounce = kcalloc(count, sizeof(*map->bounce), O2IB_GFP_TRY);
	while (map->bounce && map->nr_bounce_pages < count &&
	       (page = alloc_page(O2IB_GFP_TRY | __GFP_ZERO)))
		map->bounce[map->nr_bounce_pages++] = (struct bio_vec) {
			.bv_page = page, .bv_len = PAGE_SIZE
		};
	return map->nr_bounce_pages == count;
}

/* Whole pages are mapped, as swiotlb may start a shorter piece in mid-page. */
static enum o2ib_reason map_bounced(struct o2ib_device *device, struct o2ib_mapping *map,
				    struct ib_mr *mr, size_t length)
{
	struct iov_iter pages;

	unmap_runs(device, map);
	if (!bounce_alloc(map, length))
		return O2IB_NO_MEMORY;

	pages = bounce_iter(map, PAGE_ALIGN(length));
	return map_runs(device, map, &pages) ?:
	       o2ib_region_covers(device, map, mr, length) ? O2IB_OK : O2IB_MAP_FAILED;
}

enum o2ib_reason o2ib_map_sink(struct o2ib_device *device, struct o2ib_mapping *map,
			       const struct iov_iter *pages, struct ib_mr *mr)
{
	size_t length = iov_iter_count(pages);
	enum o2ib_reason reason;

	map->direction = DMA_FROM_DEVICE;
	reason = map_runs(device, map, pages);
	if (reason || o2ib_region_covers(device, map, mr, length))
		return reason;
	return map->mapper ? O2IB_MAP_FAILED : map_bounced(device, map, mr, length);
}

void o2ib_unmap_pages(struct o2ib_device *device, struct o2ib_mapping *map,
		      const struct iov_iter *pages, size_t written)
{
	struct iov_iter bounced;

	unmap_runs(device, map);
	if (!map->bounce)
		return;

	bounced = bounce_iter(map, written);
	o2ib_iter_copy(*pages, &bounced);
	while (map->nr_bounce_pages)
		__free_page(map->bounce[--map->nr_bounce_pages].bv_page);
	kfree(map->bounce);
	map->bounce = NULL;
}
