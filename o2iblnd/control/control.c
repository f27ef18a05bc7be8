// SPDX-License-Identifier: GPL-2.0
#include "control/control.h"
#include "control/internal.h"
#include "portals/nets.h"

int o2ib_control_init(void)
{
	int error = o2ib_params_settle();

	if (error)
		return error;

	/* The device comes last: once it is open, loading must not fail. */
	error = o2ib_sysfs_init() ?: o2ib_add_ip2nets(o2ib_params_ip2nets()) ?:
		o2ib_add_networks(o2ib_params_networks()) ?: o2ib_device_init();
	if (!error) {
		o2ib_debugfs_init();
		return 0;
	}

	o2ib_sysfs_stop();
	o2ib_nets_del_all();
	o2ib_sysfs_exit();
	return error;
}

void o2ib_control_stop(void)
{
	o2ib_debugfs_exit();
	o2ib_device_exit();
	o2ib_sysfs_stop();
	o2ib_faults_clear();
}

void o2ib_control_exit(void)
{
	o2ib_sysfs_exit();
}
