dnl SPDX-License-Identifier: GPL-2.0
dnl From Linux 5.10, rdma_connect() takes the lock that a CM handler holds.
O2IB_PROBE([HAVE_RDMA_CONNECT_LOCKED], [rdma_connect_locked()],
	[#include <rdma/rdma_cm.h>],
	[rdma_connect_locked(NULL, NULL);],
	[(implicit declaration of|undeclared) function .rdma_connect_locked|"rdma_connect_locked" .* undefined])
