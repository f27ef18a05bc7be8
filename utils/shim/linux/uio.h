/* SPDX-License-Identifier: GPL-2.0 */
#ifndef O2IBCTL_SHIM_UIO_H
#define O2IBCTL_SHIM_UIO_H

struct iov_iter {
	int unused;
};

#endif
