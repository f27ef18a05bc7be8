// SPDX-License-Identifier: GPL-2.0
/* GPU memory, by way of the hooks that LNet keeps for the GPU's driver. */
#include "lnet/adapter.h"

static void unmap(struct device *device, struct scatterlist *sg, int count,
		  enum dma_data_direction direction)
{
	lnet_rdma_unmap_sg(device, sg, count, direction);
}

/* If the GPU's driver has gone, mapping fails: the pages themselves hold the wrong bytes. */
static const struct o2ib_mapper mapper = {
	.map = lnet_rdma_map_sg_attrs,
	.unmap = unmap,
};

/* NULL for ordinary memory. */
const struct o2ib_mapper *o2ib_lnet_mapper(struct lnet_msg *msg)
{
	return o2ib_lnet_in_gpu(msg) ? &mapper : NULL;
}

/* LNet sends through the interface that is nearest to the GPU. */
unsigned int o2ib_lnet_gpu_distance(struct lnet_ni *ni, unsigned int gpu)
{
	struct o2ib_rail *rail = ni->ni_data;

	return o2ib_ni_distance(rail->transport, lnet_get_dev_prio, gpu);
}
