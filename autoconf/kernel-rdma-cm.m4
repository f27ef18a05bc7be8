dnl SPDX-License-Identifier: GPL-2.0
dnl Every kernel we can run on has this. Were its symbols missing as a whole,
dnl the other probes would take that for an old kernel.
O2IB_REQUIRE([HAVE_RDMA_CM], [an RDMA connection manager],
	[#include <rdma/rdma_cm.h>],
	[rdma_connect(NULL, NULL);])
