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

/* No call that is exported lets vmalloc() take both a node and our flags. */
static void *map_single_pages(size_t size, int node)
{
	unsigned int count = DIV_ROUND_UP(size, PAGE_SIZE), held = 0;
	struct page **pages = o2ib_alloc(count * sizeof(*pages));
	void *bytes = NULL;

	while (pages && held < count &&
	       (pages[held] = alloc_pages_node(node, O2IB_GFP_TRY | __GFP_ZERO, 0)))
		held++;
	if (held == count)
		bytes = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	while (!bytes && held)
		__free_page(pages[--held]);
	kvfree(pages);
	return bytes;
}

void *o2ib_alloc_on_node(size_t size, int node)
{
	return size <= PAGE_SIZE ? kzalloc_node(size, O2IB_GFP_TRY, node) :
				   map_single_pages(size, node);
}

void o2ib_free_on_node(void *bytes, size_t size)
{
	LIST_HEAD(pages);
	struct page *page, *next;
	size_t offset;

	if (!is_vmalloc_addr(bytes)) {
		kfree(bytes);
		return;
	}
	for (offset = 0; offset < size; offset += PAGE_SIZE)
		list_add(&vmalloc_to_page(bytes + offset)->lru, &pages);
	vunmap(bytes);
	list_for_each_entry_safe(page, next, &pages, lru) {
		list_del(&page->lru);
		__free_page(page);
	}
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

int o2ib_map_receive_buffer(struct o2ib_receive_buffer *buffer, struct ib_pd *pd, void *bytes,
			    u32 size)
{
	u32 first = min_t(u32, size, PAGE_SIZE - offset_in_page(bytes));

	buffer->bytes = bytes;
	buffer->dma.direction = DMA_FROM_DEVICE;
	if (o2ib_dma_add(&buffer->dma, pd, bytes, first))
		return -ENOMEM;
	if (first < size && o2ib_dma_add(&buffer->dma, pd, bytes + first, size - first))
		return -ENOMEM;

	buffer->wr.wr_cqe = &buffer->cqe;
	buffer->wr.sg_list = buffer->dma.pieces;
	buffer->wr.num_sge = buffer->dma.nr_pieces;
	return 0;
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
