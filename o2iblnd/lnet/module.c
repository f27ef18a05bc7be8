// SPDX-License-Identifier: GPL-2.0
/* Takes LNet's one place for an o2ib driver. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/notifier.h>

#include "lnet/adapter.h"

static const struct lnet_lnd driver = {
	.lnd_type = O2IBLND,
	.lnd_startup = o2ib_lnet_startup,
	.lnd_shutdown = o2ib_lnet_shutdown,
	.lnd_ctl = o2ib_lnet_ctl,
	.lnd_send = o2ib_lnet_send,
	.lnd_recv = o2ib_lnet_recv_op,
	.lnd_eager_recv = o2ib_lnet_may_park,
	.lnd_get_dev_prio = o2ib_lnet_gpu_distance,
	O2IB_LNET_TIMEOUT_OP
	O2IB_LNET_DEFAULTS_OP
#ifdef O2IB_LNET_NETLINK
	.lnd_keys = &o2ib_lnet_keys,
	.lnd_nl_get = o2ib_lnet_netlink_get_op,
	.lnd_nl_set = o2ib_lnet_netlink_set,
#endif
};

/* LNet cannot refuse a second driver, so each order of loading is checked. */
static int refuse_rival(struct notifier_block *block, unsigned long state,
			void *data)
{
	const struct module *module = data;

	/* Lustre 2.16 may name it in_kernel_ko2iblnd. */
	if (state != MODULE_STATE_COMING || !strstr(module->name, "ko2iblnd"))
		return NOTIFY_DONE;
	pr_err("ko2iblnd cannot load while this is LNet's o2ib driver: unload " KBUILD_MODNAME " first\n");
	return notifier_from_errno(-EBUSY);
}

static struct notifier_block rival_watch = {
	.notifier_call = refuse_rival,
};

static bool place_is_taken(void)
{
	bool taken;

	mutex_lock(&the_lnet.ln_lnd_mutex);
	taken = the_lnet.ln_lnds[O2IBLND];
	mutex_unlock(&the_lnet.ln_lnd_mutex);
	return taken;
}

static int __init o2ib_lnet_init(void)
{
	int err = register_module_notifier(&rival_watch);

	if (err)
		return err;
	err = place_is_taken() ? -EEXIST : o2ib_lnet_params_init();
	if (!err) {
		lnet_register_lnd(&driver);
		return 0;
	}

	unregister_module_notifier(&rival_watch);
	if (err != -EEXIST)
		return err;
	pr_err("LNet already has an o2ib driver: unload ko2iblnd first\n");
	/* modprobe would take -EEXIST for success. */
	return -EBUSY;
}

static void __exit o2ib_lnet_exit(void)
{
	lnet_unregister_lnd(&driver);
	o2ib_lnet_params_exit();
	unregister_module_notifier(&rival_watch);
	/* lustre_rmmod removes only what depends on Lustre, which o2iblnd does not. */
	pr_notice("unloaded; o2iblnd holds rdma_cm until it goes too, as by \"modprobe -r ko2iblnd\"\n");
}

module_init(o2ib_lnet_init);
module_exit(o2ib_lnet_exit);

MODULE_DESCRIPTION("LNet's o2ib driver, on the o2iblnd transport");
MODULE_VERSION(O2IB_VERSION_STRING);
MODULE_LICENSE("GPL");
