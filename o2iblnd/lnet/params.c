// SPDX-License-Identifier: GPL-2.0
/*
 * Lustre's tools and a site's scripts look for /sys/module/ko2iblnd/parameters.
 * So this module has ko2iblnd's parameters, each standing for the transport's of
 * that name, and its directory also goes by ko2iblnd's name. A second module of
 * that name would not do: it could outlive this one, and modprobe would then
 * take the driver for loaded.
 */
#include <linux/module.h>

#include "lnet/adapter.h"

#define STOCK_NAME "ko2iblnd"

/* Options are given here only when the transport was loaded without them. */
static bool given;

static int forward_set(const char *text, const struct kernel_param *param)
{
	given = true;
	return o2ib_param_store(param->name, text);
}

static int forward_get(char *page, const struct kernel_param *param)
{
	return o2ib_param_show(param->name, page);
}

static const struct kernel_param_ops forward_ops = {
	.set = forward_set,
	.get = forward_get,
};

/* Unless it is set, LNet's own is in force. */
static int timeout_get(char *page, const struct kernel_param *param)
{
	return sprintf(page, "%d\n", o2ib_lnet_timeout());
}

static const struct kernel_param_ops timeout_ops = {
	.set = forward_set,
	.get = timeout_get,
};

#define FORWARD(name, ops, mode)		\
	module_param_cb(name, ops, NULL, mode);	\
	MODULE_PARM_DESC(name, "See the o2iblnd module")
#define LIVE(name)	FORWARD(name, &forward_ops, 0644)
#define FIXED(name)	FORWARD(name, &forward_ops, 0444)

FORWARD(timeout, &timeout_ops, 0644);
LIVE(cksum);
LIVE(keepalive);
LIVE(require_privileged_port);
LIVE(retry_count);
LIVE(rnr_retry_count);
LIVE(use_privileged_port);

FIXED(concurrent_sends);
FIXED(conns_per_peer);
FIXED(credits);
FIXED(dev_failover);
FIXED(fmr_cache);
FIXED(fmr_flush_trigger);
FIXED(fmr_pool_size);
FIXED(ib_mtu);
FIXED(ipif_name);
FIXED(map_on_demand);
FIXED(nscheds);
FIXED(ntx);
FIXED(peer_buffer_credits);
FIXED(peer_credits);
FIXED(peer_credits_hiw);
FIXED(peer_timeout);
FIXED(service);
FIXED(tos);
FIXED(use_fastreg_gaps);
FIXED(wrq_sge);

/* Return: -EEXIST if ko2iblnd itself is there. */
int o2ib_lnet_params_init(void)
{
	struct kobject *own = &THIS_MODULE->mkobj.kobj;
	int err = given ? o2ib_params_settle() : 0;

	return err ?: sysfs_create_link_nowarn(own->parent, own, STOCK_NAME);
}

void o2ib_lnet_params_exit(void)
{
	sysfs_remove_link(THIS_MODULE->mkobj.kobj.parent, STOCK_NAME);
}
