// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the GPU driver's place under LNet. A program that reads into GPU memory
 * passes stand-in pages of its own to direct I/O, so while this is loaded every
 * anonymous page counts as one.
 */
#include <linux/mm.h>
#include <linux/module.h>

#ifdef O2IB_HAVE_LNET_LINUX_HEADERS
#include <linux/lnet/lnet_rdma.h>
#else
#include <lnet/lnet_rdma.h>
#endif
/* Lustre 2.16 keeps the GPU driver's operations apart, and their answers private. */
#if __has_include("lnet/lnet_gds.h")
#include <lnet/lnet_gds.h>
#define NVFS_CPU_REQ (-2)
#endif

static int map(struct device *device, struct scatterlist *sg, int count,
	       enum dma_data_direction direction, unsigned long attributes)
{
	return NVFS_CPU_REQ;
}

static int unmap(struct device *device, struct scatterlist *sg, int count,
		 enum dma_data_direction direction)
{
	return 0;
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
	lustre_v1_unregister_nvfs_dma_ops();
}

module_init(gpu_init);
module_exit(gpu_exit);

MODULE_DESCRIPTION("A stand-in for the GPU driver, for the tests of o2iblnd");
MODULE_LICENSE("GPL");
