// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for connections and their message buffers. A server that has run for
 * months has few free pages side by side, so nothing here asks for two in a row.
 */
#include "compat.h"
#include "device/device.h"

void *o2ib_alloc(size_t size)
{
	return size <= PAGE_SIZE ? kzalloc(size, O2IB_GFP_TRY) :
				   o2ib_vmalloc(size, O2IB_GFP_TRY | __GFP_ZERO);
}

int o2ib_dma_add(struct o2ib_dma_buffer *buffer, struct ib_pd *pd, void *bytes, u32 length)
{
	struct page *page = is_vmalloc_addr(bytes) ? vmalloc_to_page(bytes) :
						     virt_to_page(bytes);
	u64 addr = ib_dma_map_page(pd->device, page, offset_in_page(bytes), length,
				   buffer->direction);

	if (ib_dma_mapping_error(pd->device, addr))
		return -ENOMEM;
	buffer->pieces[buffer->nr_pieces++] = (struct ib_sge) {
		.addr = addr,
		.length = length,
		.lkey = pd->local_dma_lkey,
	};
	return 0;
}

void o2ib_dma_unmap(struct o2ib_dma_buffer *buffer, struct ib_pd *pd)
{
	while (buffer->nr_pieces) {
		const struct ib_sge *piece = &buffer->pieces[--buffer->nr_pieces];

		ib_dma_unmap_page(pd->device, piece->addr, piece->length, buffer->direction);
	}
}

static void sync_pieces(const struct o2ib_dma_buffer *buffer, struct ib_pd *pd, u32 length,
			bool for_cpu)
{
	const struct ib_sge *piece;
	u32 part;

	for (piece = buffer->pieces; length; piece++, length -= part) {
		part = min(length, piece->length);
		if (for_cpu)
			ib_dma_sync_single_for_cpu(pd->device, piece->addr, part,
						   buffer->direction);
		else
			ib_dma_sync_single_for_device(pd->device, piece->addr, part,
						      buffer->direction);
	}
}

void o2ib_dma_to_cpu(const struct o2ib_dma_buffer *buffer, struct ib_pd *pd, u32 length)
{
	sync_pieces(buffer, pd, length, true);
}

void o2ib_dma_to_device(const struct o2ib_dma_buffer *buffer, struct ib_pd *pd, u32 length)
{
	sync_pieces(buffer, pd, length, false);
}
