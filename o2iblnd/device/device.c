// SPDX-License-Identifier: GPL-2.0
/* The devices that are in use: finding out what each can do, and its events. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/dma-mapping.h>
#include <linux/xarray.h>
#include <rdma/ib_cache.h>

#include "compat.h"
#include "device/internal.h"
#include "stats.h"

#define PORT_ERROR_TIME	(10 * HZ)

static DEFINE_MUTEX(devices_lock);	/* the list; nothing is allocated under it */
static LIST_HEAD(devices);
/* By size in KiB. A result's cause may be read after its device has gone. */
static DEFINE_XARRAY(sink_causes);
static void (*port_changed)(void);
static struct shrinker *region_shrinker;

enum o2ib_reason o2ib_device_refused(const struct ib_device *ib, const char *what,
				     int err)
{
	pr_warn_ratelimited("%s could not %s: error %d\n", ib->name, what, err);
	return err == -ENOMEM || err == -EAGAIN || err == -ENOSPC ?
	       O2IB_NO_MEMORY : O2IB_DEVICE_ERROR;
}

static void handle_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct o2ib_device *device = container_of(handler, struct o2ib_device, events);

	switch (event->event) {
	case IB_EVENT_DEVICE_FATAL:
		WRITE_ONCE(device->failed, true);
		break;
	case IB_EVENT_PORT_ERR:
		WRITE_ONCE(device->port_error_expires, get_jiffies_64() + PORT_ERROR_TIME);
		break;
	case IB_EVENT_PORT_ACTIVE:
		WRITE_ONCE(device->failed, false);
		break;
	default:
		return;
	}
	port_changed();
}

/*
 * The RDMA core can drop or reorder a port's events, and its cache then stays wrong.
 * Asking the driver takes the RTNL, which the device's removal may hold. So the
 * cache is believed only until the network interface's carrier must have followed.
 */
enum o2ib_port_state o2ib_port_state(const struct o2ib_device *device, u8 port)
{
	u64 expires = READ_ONCE(device->port_error_expires);
	enum ib_port_state state;

	if (READ_ONCE(device->failed))
		return O2IB_PORT_FAILED;
	if (expires && time_before64(get_jiffies_64(), expires) &&
	    !ib_get_cached_port_state(device->ib, port, &state) && state != IB_PORT_ACTIVE)
		return O2IB_PORT_DOWN;
	return O2IB_PORT_ACTIVE;
}

/*
 * No verb tells. Drivers give out their vectors in the order of cpumask_local_spread(),
 * the device's own node first. A CPU beyond the last vector shares an earlier one's.
 */
unsigned int o2ib_device_vector(const struct o2ib_device *device, int cpu, unsigned int turn)
{
	int node = dev_to_node(&device->ib->dev);
	unsigned int rank;

	for (rank = 0; cpu >= 0 && rank < num_online_cpus(); rank++)
		if (cpumask_local_spread(rank, node) == cpu)
			return rank % device->ib->num_comp_vectors;
	return turn % device->ib->num_comp_vectors;
}

/* How many of @size inline bytes a queue pair is granted; negative if it is refused. */
static int try_inline(struct o2ib_device *device, struct ib_pd *pd, struct ib_cq *cq,
		      u32 size)
{
	struct ib_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap.max_send_wr = 1,
		.cap.max_recv_wr = 1,
		.cap.max_send_sge = device->limits.max_sges,
		.cap.max_recv_sge = 1,
		.cap.max_inline_data = size,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_qp *qp = ib_create_qp(pd, &attr);

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	ib_destroy_qp(qp);
	return min(size, attr.cap.max_inline_data);
}

/* Bisects, unless the most that we want is accepted. */
static u32 largest_inline(struct o2ib_device *device, struct ib_pd *pd, struct ib_cq *cq)
{
	u32 size = device->limits.quirks.max_inline, accepted = 0, refused = size + 1;
	int granted, largest = 0;

	for (; size > accepted; size = (accepted + refused) / 2) {
		granted = try_inline(device, pd, cq, size);
		if (granted < 0)
			refused = size;
		else
			accepted = size;
		largest = max(largest, granted);
	}
	return largest;
}

static int settle_inline(struct o2ib_device *device)
{
	struct ib_cq_init_attr cq_attr = { .cqe = 2 };
	struct ib_pd *pd;
	struct ib_cq *cq;

	if (!device->limits.quirks.max_inline)
		return 0;
	pd = ib_alloc_pd(device->ib, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	cq = ib_create_cq(device->ib, NULL, NULL, NULL, &cq_attr);
	if (!IS_ERR(cq)) {
		device->max_inline = largest_inline(device, pd, cq);
		ib_destroy_cq(cq);
	}
	ib_dealloc_pd(pd);
	return PTR_ERR_OR_ZERO(cq);
}

/* NULL if there is no memory. */
static const char *sink_cause(u32 kib)
{
	char *text = kasprintf(GFP_KERNEL, "%s (%u KiB)",
			       o2ib_reasons[O2IB_REGION_TOO_SMALL].text, kib);

	if (text && xa_insert(&sink_causes, kib, text, GFP_KERNEL))
		kfree(text);
	return xa_load(&sink_causes, kib);
}

/* A software device has no DMA device. Bounce buffers set the second limit. */
static size_t max_mapping(struct ib_device *ib)
{
	size_t segment = ib_dma_max_seg_size(ib);

	return ib->dma_device ? min(segment, dma_max_mapping_size(ib->dma_device)) : segment;
}

static int examine(struct o2ib_device *device)
{
	struct ib_device *ib = device->ib;
	int err;

	device->limits = o2ib_device_limits(&ib->attrs, ib->ops.driver_id,
					    max_mapping(ib), PAGE_SIZE);
	if (!device->limits.region_page_size) {
		pr_warn_ratelimited("%s has no fast memory registration for pages of %lu KiB\n",
				    ib->name, PAGE_SIZE / SZ_1K);
		return -EOPNOTSUPP;
	}
	err = settle_inline(device);
	if (err) {
		o2ib_device_refused(ib, "create a protection domain and a completion queue", err);
		return err == -ENOMEM ? err : -EIO;
	}
	device->sink_too_large = sink_cause(device->limits.max_sink / SZ_1K);
	return device->sink_too_large ? 0 : -ENOMEM;
}

static struct o2ib_device *device_new(struct ib_device *ib)
{
	struct o2ib_device *device = kzalloc(sizeof(*device), GFP_KERNEL);
	int err;

	if (!device)
		return ERR_PTR(-ENOMEM);
	device->ib = ib;
	err = examine(device);
	if (err) {
		kfree(device);
		return ERR_PTR(err);
	}

	kref_init(&device->ref);
	o2ib_budget_init(device);
	mutex_init(&device->srqs_lock);
	INIT_LIST_HEAD(&device->srqs);
	INIT_IB_EVENT_HANDLER(&device->events, ib, handle_device_event);
	ib_register_event_handler(&device->events);
	return device;
}

static void device_free(struct o2ib_device *device)
{
	ib_unregister_event_handler(&device->events);
	o2ib_budget_exit(device);
	kfree(device);
}

/* Returns the listed record of @ib, with a reference; or else lists @fresh, if any. */
static struct o2ib_device *find_or_list(struct ib_device *ib, struct o2ib_device *fresh)
{
	struct o2ib_device *device, *found = NULL;

	mutex_lock(&devices_lock);
	list_for_each_entry(device, &devices, entry)
		if (device->ib == ib)
			found = device;
	if (found)
		kref_get(&found->ref);
	else if (fresh)
		list_add_tail(&fresh->entry, &devices);
	mutex_unlock(&devices_lock);
	return found ?: fresh;
}

/* A slow adapter is examined with no lock held, so that it delays no other. */
struct o2ib_device *o2ib_device_get(struct ib_device *ib)
{
	struct o2ib_device *device = find_or_list(ib, NULL), *fresh;

	if (device)
		return device;
	fresh = device_new(ib);
	if (IS_ERR(fresh))
		return fresh;
	device = find_or_list(ib, fresh);
	if (device != fresh)
		device_free(fresh);
	return device;
}

static void device_release(struct kref *ref)
{
	struct o2ib_device *device = container_of(ref, struct o2ib_device, ref);

	list_del(&device->entry);
	mutex_unlock(&devices_lock);
	device_free(device);
}

void o2ib_device_put(struct o2ib_device *device)
{
	kref_put_mutex(&device->ref, device_release, &devices_lock);
}

/* Busy regions too, since a count of the idle ones would be shared by all traffic. */
static unsigned long count_regions(struct shrinker *shrinker, struct shrink_control *control)
{
	return atomic_read(&o2ib_objects.mrs);
}

static unsigned long scan_regions(struct shrinker *shrinker, struct shrink_control *control)
{
	struct o2ib_device *device;
	unsigned long freed = 0;

	mutex_lock(&devices_lock);
	list_for_each_entry(device, &devices, entry)
		freed += o2ib_regions_shrink(device, control->nr_to_scan - freed);
	mutex_unlock(&devices_lock);
	return freed ?: SHRINK_STOP;
}

int o2ib_devices_init(void (*changed)(void))
{
	int err = o2ib_regions_init();

	if (err)
		return err;
	err = o2ib_mapping_init();
	if (err)
		goto exit_regions;
	err = o2ib_srqs_init();
	if (err)
		goto exit_mapping;
	port_changed = changed;
	region_shrinker = o2ib_shrinker_create(KBUILD_MODNAME "-mr", count_regions,
					       scan_regions);
	if (region_shrinker)
		return 0;

	err = -ENOMEM;
	o2ib_srqs_exit();
exit_mapping:
	o2ib_mapping_exit();
exit_regions:
	o2ib_regions_exit();
	return err;
}

/* Every reference to a device has been dropped. */
void o2ib_devices_exit(void)
{
	unsigned long kib;
	char *text;

	o2ib_shrinker_destroy(region_shrinker);
	o2ib_srqs_exit();
	o2ib_mapping_exit();
	o2ib_regions_exit();
	xa_for_each(&sink_causes, kib, text)
		kfree(text);
	xa_destroy(&sink_causes);
}
