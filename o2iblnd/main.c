// SPDX-License-Identifier: GPL-2.0
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <generated/utsrelease.h>
#include <linux/module.h>
#include <linux/utsname.h>

#include "control/control.h"
#include "net/net.h"
#include "portals/nets.h"

/*
 * Enterprise Linux carries a module over to any kernel whose symbol versions
 * agree. Those do not cover the RDMA structures that inline functions reach.
 */
static int __init check_kernel(void)
{
	if (sysfs_streq(init_utsname()->release, UTS_RELEASE))
		return 0;
	pr_err("built for Linux %s, and must be built again for %s\n",
	       UTS_RELEASE, init_utsname()->release);
	return -ENOEXEC;
}

static int __init o2ib_init(void)
{
	int err = check_kernel() ?: o2ib_transport_init();

	if (err)
		return err;

	err = o2ib_portals_init();
	if (err)
		goto exit_transport;
	err = o2ib_control_init();
	if (!err)
		return 0;

	o2ib_portals_exit();
exit_transport:
	o2ib_transport_exit();
	return err;
}
module_init(o2ib_init);

static void __exit o2ib_exit(void)
{
	o2ib_control_stop();
	o2ib_portals_exit();
	o2ib_transport_exit();
	o2ib_control_exit();
}
module_exit(o2ib_exit);

MODULE_DESCRIPTION("RDMA transport for the o2ib protocol of Lustre's LNet");
MODULE_LICENSE("GPL");
MODULE_VERSION(O2IB_VERSION_STRING);
MODULE_INFO(connect, O2IB_CONNECT_VARIANT);
MODULE_INFO(rdma_stack, O2IB_RDMA_STACK);
