// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the software RDMA devices of a guest behave as an adapter does: it has
 * that adapter's limits, refuses what goes beyond them, and takes time over each
 * firmware command. Every driver above meets the same device. Load it before that
 * driver, and unload it after. It cannot raise a limit of the software device.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#include "shared_keys.h"

/* Zero leaves a limit as it is. */
static uint sges, mr_pages;
static ulong page_sizes;
static int inline_bytes = -1, node = NUMA_NO_NODE;
static bool no_fast_reg;
module_param(sges, uint, 0444);
module_param(mr_pages, uint, 0444);
module_param(page_sizes, ulong, 0444);
module_param(inline_bytes, int, 0444);
module_param(node, int, 0444);
module_param(no_fast_reg, bool, 0444);

/*
 * The driver id to show, as in enum rdma_driver_id. Soft-RoCE finds its devices by theirs,
 * so it lasts only until the next protection domain, by when a user has chosen its quirks.
 */
static uint driver;
module_param(driver, uint, 0444);

/* Check a shared receive buffer's key as the specification says. See shared_keys.c. */
static bool shared_keys;
module_param(shared_keys, bool, 0444);

/* A device that is added later shows max_mr; one that is there only enforces it. */
static uint max_mr, command_us, qp_errno;
module_param(max_mr, uint, 0644);
module_param(command_us, uint, 0644);
module_param(qp_errno, uint, 0644);

/* For tests to read. */
static atomic_t regions, region_commands, refusals;
module_param_named(regions, regions.counter, int, 0444);
module_param_named(region_commands, region_commands.counter, int, 0444);
module_param_named(refusals, refusals.counter, int, 0444);

struct adapter {
	struct list_head entry;
	struct ib_device *device;
	struct ib_device_attr attrs;	/* its own, to be put back */
	const struct ib_device_ops *ops;	/* likewise */
};

static DEFINE_MUTEX(adapters_lock);
static LIST_HEAD(adapters);
static struct ib_client client;
static bool ports_are_down;

static const struct ib_device_ops *real(struct ib_device *device)
{
	return ((struct adapter *)ib_get_client_data(device, &client))->ops;
}

static void command(void)
{
	might_sleep();
	if (command_us)
		usleep_range(command_us, command_us + command_us / 4);
}

static int refuse(int err)
{
	atomic_inc(&refusals);
	return err;
}

static int alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	pd->device->ops.driver_id = real(pd->device)->driver_id;
	command();
	return real(pd->device)->alloc_pd(pd, udata);
}

static int create_srq(struct ib_srq *srq, struct ib_srq_init_attr *attr, struct ib_udata *udata)
{
	command();
	return shared_keys_note(srq->pd) ?: real(srq->device)->create_srq(srq, attr, udata);
}

static int destroy_srq(struct ib_srq *srq, struct ib_udata *udata)
{
	command();
	shared_keys_forget(srq->pd);
	return real(srq->device)->destroy_srq(srq, udata);
}

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	command();
	if (qp_errno)
		return -qp_errno;
	if ((sges && max(attr->cap.max_send_sge, attr->cap.max_recv_sge) > sges) ||
	    (inline_bytes >= 0 && attr->cap.max_inline_data > inline_bytes))
		return refuse(-EINVAL);
	return real(qp->device)->create_qp(qp, attr, udata);
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	command();
	return real(qp->device)->destroy_qp(qp, udata);
}

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	struct ib_mr *mr;

	atomic_inc(&region_commands);
	command();
	if (no_fast_reg || (mr_pages && pages > mr_pages))
		return ERR_PTR(refuse(-EINVAL));
	if (atomic_inc_return(&regions) > (max_mr ?: INT_MAX))
		mr = ERR_PTR(refuse(-ENOMEM));
	else
		mr = real(pd->device)->alloc_mr(pd, type, pages);
	if (IS_ERR(mr))
		atomic_dec(&regions);
	return mr;
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	if (mr->type == IB_MR_TYPE_MEM_REG) {
		atomic_inc(&region_commands);
		command();
		atomic_dec(&regions);
	}
	return real(mr->device)->dereg_mr(mr, udata);
}

static int map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count, unsigned int *offset)
{
	if (page_sizes && !(mr->page_size & page_sizes))
		return refuse(-EINVAL);
	return real(mr->device)->map_mr_sg(mr, sg, count, offset);
}

static int query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	int err = real(device)->query_port(device, port, attr);

	if (READ_ONCE(ports_are_down))
		attr->state = IB_PORT_DOWN;
	return err;
}

static void impose_limits(struct ib_device_attr *attrs)
{
	attrs->max_send_sge = min_not_zero(sges, (uint)attrs->max_send_sge);
	attrs->max_recv_sge = min_not_zero(sges, (uint)attrs->max_recv_sge);
	attrs->max_mr = min_not_zero(max_mr, (uint)attrs->max_mr);
	attrs->max_fast_reg_page_list_len = min_not_zero(mr_pages,
							 attrs->max_fast_reg_page_list_len);
	if (page_sizes)
		attrs->page_size_cap &= page_sizes;
	if (no_fast_reg)
		attrs->device_cap_flags &= ~(u64)IB_DEVICE_MEM_MGT_EXTENSIONS;
}

static int add(struct ib_device *device)
{
	struct adapter *adapter = kzalloc(sizeof(*adapter), GFP_KERNEL);

	if (!adapter)
		return -ENOMEM;
	adapter->ops = kmemdup(&device->ops, sizeof(device->ops), GFP_KERNEL);
	if (!adapter->ops) {
		kfree(adapter);
		return -ENOMEM;
	}
	adapter->device = device;
	adapter->attrs = device->attrs;
	ib_set_client_data(device, &client, adapter);

	impose_limits(&device->attrs);
	set_dev_node(&device->dev, node);
	device->ops.driver_id = driver ?: device->ops.driver_id;
	device->ops.alloc_pd = alloc_pd;
	device->ops.create_srq = create_srq;
	device->ops.destroy_srq = destroy_srq;
	device->ops.create_qp = create_qp;
	device->ops.destroy_qp = destroy_qp;
	device->ops.alloc_mr = alloc_mr;
	device->ops.dereg_mr = dereg_mr;
	device->ops.map_mr_sg = map_mr_sg;
	device->ops.query_port = query_port;

	mutex_lock(&adapters_lock);
	list_add(&adapter->entry, &adapters);
	mutex_unlock(&adapters_lock);
	return 0;
}

static void remove(struct ib_device *device, void *data)
{
	struct adapter *adapter = data;

	mutex_lock(&adapters_lock);
	list_del(&adapter->entry);
	mutex_unlock(&adapters_lock);

	device->attrs = adapter->attrs;
	set_dev_node(&device->dev, NUMA_NO_NODE);
	device->ops = *adapter->ops;
	kfree(adapter->ops);
	kfree(adapter);
}

/* Writing a name to the "event" parameter raises that event on every device. */
static int raise_event(const char *text, const struct kernel_param *param)
{
	static const char *const names[] = { "fatal", "port_err", "port_active" };
	static const enum ib_event_type types[] = {
		IB_EVENT_DEVICE_FATAL, IB_EVENT_PORT_ERR, IB_EVENT_PORT_ACTIVE
	};
	struct ib_event event = { .element.port_num = 1 };
	int i = sysfs_match_string(names, text);
	struct adapter *adapter;

	if (i < 0)
		return i;
	event.event = types[i];
	WRITE_ONCE(ports_are_down, event.event == IB_EVENT_PORT_ERR);

	mutex_lock(&adapters_lock);
	list_for_each_entry(adapter, &adapters, entry) {
		event.device = adapter->device;
		ib_dispatch_event(&event);
	}
	mutex_unlock(&adapters_lock);
	return 0;
}
module_param_call(event, raise_event, NULL, NULL, 0200);

static int __init adapter_init(void)
{
	int err = shared_keys ? shared_keys_start() : 0;

	if (err)
		return err;
	client = (struct ib_client) { .name = KBUILD_MODNAME, .add = add, .remove = remove };
	err = ib_register_client(&client);
	if (err && shared_keys)
		shared_keys_stop();
	return err;
}
module_init(adapter_init);

static void __exit adapter_exit(void)
{
	ib_unregister_client(&client);
	if (shared_keys)
		shared_keys_stop();
}
module_exit(adapter_exit);

MODULE_DESCRIPTION("A real adapter's limits and events on a software RDMA device");
MODULE_LICENSE("GPL");
