/* SPDX-License-Identifier: GPL-2.0 */
/* Parameters, sysfs, debugfs and /dev/o2iblnd. docs/ABI describes them. */
#ifndef O2IB_CONTROL_CONTROL_H
#define O2IB_CONTROL_CONTROL_H

/* Checks the parameters, creates the files, and adds the "networks". */
int o2ib_control_init(void);
/* No command is running after this, or will. */
void o2ib_control_stop(void);
/* Every interface has been destroyed. */
void o2ib_control_exit(void);

#endif
