// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the GPU driver's place under LNet. A program that reads into GPU memory
 * passes stand-in pages of its own to direct I/O, so while this is loaded every
 * anonymous page counts as one. The bytes that a device reads and writes are in a
 * hidden page for each, so any copy by the CPU moves the wrong ones.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/scatterlist.h>
#include <linux/xarray.h>

#ifdef O2IB_HAVE_LNET_LINUX_HEADERS
#include <linux/lnet/lnet_rdma.h>
#else
#include <lnet/lnet_rdma.h>
#endif
/* Lustre 2.16 keeps the GPU driver's operations apart, and their answers private. */
#if __has_include("lnet/lnet_gds.h")
#include <lnet/lnet_gds.h>
#define NVFS_IO_ERR (-1)
#endif

static DEFINE_XARRAY(hidden);		/* by the stand-in's number */

/* For tests to read. */
static atomic_t mappings, still_mapped;
module_param_named(mappings, mappings.counter, int, 0444);
module_param_named(still_mapped, still_mapped.counter, int, 0444);

static struct page *hidden_page(struct page *stand_in)
{
	struct page *page = alloc_page(GFP_KERNEL | __GFP_ZERO);

	if (page && xa_insert(&hidden, page_to_pfn(stand_in), page, GFP_KERNEL))
		__free_page(page);
	return xa_load(&hidden, page_to_pfn(stand_in));
}

/* A software RDMA device takes kernel addresses for DMA addresses. */
static int map(struct device *device, struct scatterlist *list, int count,
	       enum dma_data_direction direction, unsigned long attributes)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i) {
		struct page *page = hidden_page(sg_page(sg));

		if (!page || sg->offset + sg->length > PAGE_SIZE)
			return NVFS_IO_ERR;
		sg_dma_address(sg) = (uintptr_t)page_address(page) + sg->offset;
		sg_dma_len(sg) = sg->length;
	}
	atomic_inc(&mappings);
	atomic_inc(&still_mapped);
	return count;
}

static int unmap(struct device *device, struct scatterlist *sg, int count,
		 enum dma_data_direction direction)
{
	atomic_dec(&still_mapped);
	return count;
}

static bool is_gpu_page(struct page *page)
{
	return PageAnon(page);
}

static unsigned int gpu_index(struct page *page)
{
	return 0;
}

static unsigned int priority(struct device *device, unsigned int gpu)
{
	return 0;
}

static struct nvfs_dma_rw_ops ops = {
	.ft_bmap = nvfs_ft_prep_sglist | nvfs_ft_map_sglist |
		   nvfs_ft_is_gpu_page | nvfs_ft_device_priority,
	.nvfs_dma_map_sg_attrs = map,
	.nvfs_dma_unmap_sg = unmap,
	.nvfs_is_gpu_page = is_gpu_page,
	.nvfs_gpu_index = gpu_index,
	.nvfs_device_priority = priority,
};

static int __init gpu_init(void)
{
	return lustre_v1_register_nvfs_dma_ops(&ops);
}

static void __exit gpu_exit(void)
{
	unsigned long stand_in;
	struct page *page;

	lustre_v1_unregister_nvfs_dma_ops();
	xa_for_each(&hidden, stand_in, page)
		__free_page(page);
	xa_destroy(&hidden);
}

module_init(gpu_init);
module_exit(gpu_exit);

MODULE_DESCRIPTION("A stand-in for the GPU driver, for the tests of o2iblnd");
MODULE_LICENSE("GPL");
