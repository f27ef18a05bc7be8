// SPDX-License-Identifier: GPL-2.0
/* The fake device's DMA mappings, protection domains and memory regions. */
#include "fake.h"

/* A DMA address is a mapping's index, and below it an offset. */
#define INDEX_SHIFT	32

struct mapping {
	struct scatterlist only;
	struct scatterlist *sg;
	int nr_sg;
	int nr_in_table;	/* of the whole list, for the first mapping */
	u64 dma;
	u32 size;
	enum dma_data_direction direction;
	bool cpu_owns;
	unsigned int keys;	/* valid ones that reach it */
	u8 copy[];
};

struct fake_mr {
	struct ib_mr mr;
	bool valid;
	bool remote;
	bool killed_by_peer;
	u32 key;
	u32 max_pages;
	u32 nr_pages;
	u64 pages[];
};

static DEFINE_XARRAY_ALLOC1(mappings);
static DEFINE_XARRAY_ALLOC1(regions);

static struct mapping *mapping_at(u64 dma, enum dma_data_direction direction)
{
	struct mapping *map = xa_load(&mappings, dma >> INDEX_SHIFT);

	if (map && map->direction == direction)
		return map;
	fake_violation(map ? "wrong DMA direction" : "address is not mapped");
	return NULL;
}

static void copy_mapping(struct mapping *map, size_t size, bool to_device)
{
	sg_copy_buffer(map->sg, map->nr_sg, map->copy, size, 0, to_device);
}

void fake_use_swiotlb(void)
{
	fake.device.dma_device = &fake.device.dev;
}

/* swiotlb aligns a page or more to a page, and anything less to half of one. */
static u32 dma_offset(const struct scatterlist *sg, u32 size)
{
	if (!fake.device.dma_device)
		return offset_in_page(sg->offset);
	if (size > FAKE_SWIOTLB_MAPPING)
		fake_violation("a mapping longer than swiotlb allows");
	return size < PAGE_SIZE ? PAGE_SIZE / 2 : 0;
}

static struct mapping *map_run(struct scatterlist *sg, int count, u32 size,
			       enum dma_data_direction direction)
{
	struct mapping *map = kzalloc(struct_size(map, copy, size), GFP_KERNEL);
	u32 index;

	if (!map || xa_alloc(&mappings, &index, map, xa_limit_31b, GFP_KERNEL)) {
		fake_violation("the fake is out of memory");
		kfree(map);
		return NULL;
	}
	map->only = *sg;
	map->sg = count == 1 ? &map->only : sg;
	sg_mark_end(&map->only);
	map->nr_sg = count;
	map->size = size;
	map->direction = direction;
	map->dma = (u64)index << INDEX_SHIFT | dma_offset(sg, size);
	copy_mapping(map, size, true);
	atomic_inc(&fake.objects);
	return map;
}

static void unmap(struct mapping *map)
{
	if (map->keys)
		fake_violation("unmapped while a key to it is valid");
	if (map->direction == DMA_FROM_DEVICE)
		copy_mapping(map, map->size, false);
	xa_erase(&mappings, map->dma >> INDEX_SHIFT);
	kfree(map);
	atomic_dec(&fake.objects);
}

u64 fake_map_page(struct ib_device *device, struct page *page, unsigned long offset,
		  size_t size, enum dma_data_direction direction)
{
	struct scatterlist sg;
	struct mapping *map;

	if (fake_may_fail())
		return 0;
	if (offset + size > PAGE_SIZE && !PageSlab(compound_head(page)))
		fake_violation("a mapping that runs off its page");
	sg_init_one(&sg, page_address(page) + offset, size);
	map = map_run(&sg, 1, size, direction);
	return map ? map->dma : 0;
}

bool fake_mapping_error(struct ib_device *device, u64 dma)
{
	return !dma;
}

void fake_unmap_page(struct ib_device *device, u64 dma, size_t size,
		     enum dma_data_direction direction)
{
	struct mapping *map = mapping_at(dma, direction);

	guard(mutex)(&fake_lock);
	if (map && map->size != size)
		fake_violation("unmapped with another size");
	if (map)
		unmap(map);
}

void fake_sync_for_cpu(struct ib_device *device, u64 dma, size_t size,
		       enum dma_data_direction direction)
{
	struct mapping *map = mapping_at(dma, direction);

	if (map && direction == DMA_FROM_DEVICE)
		copy_mapping(map, size, false);
	if (map)
		map->cpu_owns = true;
}

void fake_sync_for_device(struct ib_device *device, u64 dma, size_t size,
			  enum dma_data_direction direction)
{
	struct mapping *map = mapping_at(dma, direction);

	if (map && direction == DMA_TO_DEVICE)
		copy_mapping(map, size, true);
	if (map)
		map->cpu_owns = false;
}

static bool joins(struct scatterlist *before, struct scatterlist *after, u32 size)
{
	return fake.merge_segments && size + after->length <= SZ_16K &&
	       !offset_in_page(before->offset + before->length) && !after->offset;
}

int fake_map_sg(struct ib_device *device, struct scatterlist *sg, int count,
		enum dma_data_direction direction)
{
	struct scatterlist *out = sg, *last;
	int left = count, mapped = 0;

	if (fake_may_fail())
		return 0;

	for (; left; sg = sg_next(last), out = sg_next(out), mapped++) {
		struct mapping *map;
		u32 size = sg->length;
		int run = 1;

		for (last = sg; run < left && joins(last, sg_next(last), size); run++) {
			last = sg_next(last);
			size += last->length;
		}
		map = map_run(sg, run, size, direction);
		if (!map)
			return 0;
		map->nr_in_table = count;
		sg_dma_address(out) = map->dma;
		sg_dma_len(out) = size;
		left -= run;
	}
	return mapped;
}

void fake_unmap_sg(struct ib_device *device, struct scatterlist *sg, int count,
		   enum dma_data_direction direction)
{
	int left = count;

	guard(mutex)(&fake_lock);
	for (; left > 0; sg = sg_next(sg)) {
		struct mapping *map = mapping_at(sg_dma_address(sg), direction);

		if (!map)
			return;
		if (map->nr_in_table != count)
			fake_violation("unmapped with another count");
		left -= map->nr_sg;
		unmap(map);
	}
}

void *fake_dma_access(u64 dma, u32 length, enum dma_data_direction direction)
{
	struct mapping *map = mapping_at(dma, direction);

	if (!map)
		return NULL;
	if (map->cpu_owns)
		fake_violation("the device used memory that the CPU owns");
	if (dma >= map->dma && dma + length <= map->dma + map->size)
		return map->copy + (dma - map->dma);
	fake_violation("DMA beyond the mapping");
	return NULL;
}

struct ib_pd *fake_alloc_pd(void)
{
	struct ib_pd *pd = fake_may_fail() ? NULL : kzalloc(sizeof(*pd), GFP_KERNEL);

	if (!pd)
		return ERR_PTR(-ENOMEM);
	pd->device = &fake.device;
	pd->local_dma_lkey = 0x7ff10ca1;
	atomic_inc(&fake.objects);
	return pd;
}

void fake_dealloc_pd(struct ib_pd *pd)
{
	if (atomic_read(&pd->usecnt))
		fake_violation("PD freed while in use");
	kfree(pd);
	atomic_dec(&fake.objects);
}

static struct fake_mr *to_fake(struct ib_mr *mr)
{
	return container_of(mr, struct fake_mr, mr);
}

static void region_command(void)
{
	might_sleep();
	atomic_inc(&fake.region_commands);
	/* The two that lockdep counts are the workqueue and the work item. */
	if (lockdep_depth(current) > 2)
		fake_violation("a region was created or freed under a lock");
}

static bool count_region(void)
{
	return atomic_add_unless(&fake.regions, 1, READ_ONCE(fake.max_regions) ?: INT_MAX);
}

struct ib_mr *fake_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	struct fake_mr *mr;
	u32 index;

	if (pages > fake.device.attrs.max_fast_reg_page_list_len)
		fake_violation("MR larger than the device allows");
	region_command();
	if (!count_region())
		return ERR_PTR(-EINVAL);
	if (fake.device.attrs.max_mr && atomic_read(&fake.regions) > fake.device.attrs.max_mr)
		fake_violation("more MRs than the device allows");
	mr = fake_may_fail() ? NULL : kzalloc(struct_size(mr, pages, pages),
					      GFP_KERNEL);
	if (!mr || xa_alloc(&regions, &index, mr, xa_limit_16b, GFP_KERNEL)) {
		kfree(mr);
		atomic_dec(&fake.regions);
		return ERR_PTR(-ENOMEM);
	}
	mr->mr.pd = pd;
	mr->mr.rkey = index << 8;
	mr->mr.lkey = mr->mr.rkey;
	mr->key = mr->mr.rkey;
	mr->max_pages = pages;
	atomic_inc(&pd->usecnt);
	atomic_inc(&fake.objects);
	return &mr->mr;
}

static void set_valid(struct fake_mr *mr, bool valid)
{
	u32 i;

	for (i = 0; i < mr->nr_pages; i++) {
		struct mapping *map = mapping_at(mr->pages[i], mr->remote ? DMA_FROM_DEVICE :
									DMA_TO_DEVICE);

		if (map)
			map->keys += valid ? 1 : -1;
	}
	if (mr->remote)
		atomic_add(valid ? 1 : -1, &fake.valid_keys);
	mr->valid = valid;
}

int fake_dereg_mr(struct ib_mr *mr)
{
	region_command();
	guard(mutex)(&fake_lock);
	atomic_dec(&fake.regions);
	if (to_fake(mr)->valid)
		set_valid(to_fake(mr), false);
	xa_erase(&regions, mr->rkey >> 8);
	atomic_dec(&mr->pd->usecnt);
	kfree(to_fake(mr));
	atomic_dec(&fake.objects);
	return 0;
}

static int add_page(struct ib_mr *ib_mr, u64 dma)
{
	struct fake_mr *mr = to_fake(ib_mr);

	if (mr->nr_pages == (fake.short_mappings ? 1 : mr->max_pages))
		return -ENOMEM;
	mr->pages[mr->nr_pages++] = dma;
	return 0;
}

int fake_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count,
		   unsigned int *offset, unsigned int page_size)
{
	if (to_fake(mr)->valid)
		fake_violation("a valid MR was mapped again");
	if (!(page_size & fake.device.attrs.page_size_cap))
		fake_violation("a page size that the device lacks");
	mr->page_size = page_size;
	to_fake(mr)->nr_pages = 0;
	return ib_sg_to_pages(mr, sg, count, offset, add_page);
}

void fake_register(struct ib_mr *ib_mr, u32 key, int access)
{
	struct fake_mr *mr = to_fake(ib_mr);

	if (mr->valid || key == mr->key)
		fake_violation("MR registered again, or with its last key");
	if (ib_mr->iova >= ib_mr->page_size)
		fake_violation("an address of ours would be on the wire");
	if (access & IB_ACCESS_REMOTE_READ)
		fake_violation("a key that grants remote reading");
	mr->remote = access & IB_ACCESS_REMOTE_WRITE;
	mr->key = key;
	set_valid(mr, true);
}

static struct fake_mr *valid_mr(u32 key)
{
	struct fake_mr *mr = xa_load(&regions, key >> 8);

	return mr && mr->valid && mr->key == key ? mr : NULL;
}

void fake_invalidate(u32 key, bool remotely)
{
	struct fake_mr *mr = xa_load(&regions, key >> 8);

	fake.local_invalidations += !remotely;
	if (valid_mr(key))
		set_valid(mr, false);
	else if (!mr || mr->key != key || remotely ||
		 !(mr->killed_by_peer || fake.device.ops.driver_id == RDMA_DRIVER_RXE))
		fake_violation("invalidated a key that is not valid");
	if (mr)
		mr->killed_by_peer = remotely;
}

/* The first @length bytes of @sge, which is advanced past them; NULL for a bad key. */
void *fake_local_read(struct ib_pd *pd, struct ib_sge *sge, u32 *length)
{
	struct fake_mr *mr = valid_mr(sge->lkey);
	u64 dma = sge->addr;

	*length = sge->length;
	if (sge->lkey != pd->local_dma_lkey) {
		if (!mr || mr->mr.pd != pd || dma < mr->mr.iova ||
		    dma + *length > mr->mr.iova + mr->mr.length) {
			fake_violation("wrong local key");
			return NULL;
		}
		*length = min(*length, mr->mr.page_size - (u32)dma % mr->mr.page_size);
		dma = mr->pages[(u32)dma / mr->mr.page_size] + (u32)dma % mr->mr.page_size;
	}
	sge->addr += *length;
	sge->length -= *length;
	return fake_dma_access(dma, *length, DMA_TO_DEVICE);
}

bool fake_remote_write(struct ib_pd *pd, u32 key, u64 addr, const void *bytes,
		       u32 length)
{
	struct fake_mr *mr = valid_mr(key);

	if (!mr || !mr->remote || mr->mr.pd != pd || addr < mr->mr.iova ||
	    addr + length > mr->mr.iova + mr->mr.length)
		return false;

	while (length) {
		u32 page = (u32)addr / mr->mr.page_size, offset = (u32)addr % mr->mr.page_size;
		u32 part = min(length, mr->mr.page_size - offset);
		void *to = fake_dma_access(mr->pages[page] + offset, part, DMA_FROM_DEVICE);

		if (!to)
			return false;
		memcpy(to, bytes, part);
		addr += part;
		bytes += part;
		length -= part;
	}
	return true;
}
