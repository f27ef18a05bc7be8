// SPDX-License-Identifier: GPL-2.0
/* Starts and stops the transport's layers. */
#include "net/internal.h"

struct o2ib_objects o2ib_objects;

static const struct o2ib_net_calls net_calls = {
	.recheck = o2ib_link_recheck,
	.release = o2ib_iface_release,
};

int o2ib_transport_init(void)
{
	int err = o2ib_devices_init(o2ib_link_recheck);

	if (err)
		return err;
	err = o2ib_sessions_init(&net_calls);
	if (err)
		goto exit_devices;
	err = o2ib_link_init();
	if (!err)
		return 0;

	o2ib_sessions_exit();
exit_devices:
	o2ib_devices_exit();
	return err;
}

/* Every interface has been destroyed. */
void o2ib_transport_exit(void)
{
	o2ib_link_exit();
	o2ib_sessions_exit();
	o2ib_devices_exit();
}
