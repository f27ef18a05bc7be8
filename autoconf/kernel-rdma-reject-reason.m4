dnl SPDX-License-Identifier: GPL-2.0
dnl Linux 5.8 gave rdma_reject() a fourth argument.
O2IB_PROBE([HAVE_RDMA_REJECT_REASON], [a reason argument to rdma_reject()],
	[#include <rdma/rdma_cm.h>],
	[rdma_reject(NULL, NULL, 0, 0);],
	[probe\.c.*too many arguments to function])
