#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A negative control: the suite notices a build that calls rdma_connect() in the
# handler on a kernel where that deadlocks.
# faults: S3
# reads: 6.12
# timeout: 600
# suite: faults
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

wrong_build_fails() {
	fails env -u RESULTS -u HOSTS -u AFTER_GUESTS LOGS="$T" TESTS= GCOV= VARIANT=wrong-connect \
		CONFIGURE_FLAGS=o2ib_cv_HAVE_RDMA_CONNECT_LOCKED=no \
		"$TOP/tests/run" -k 6.12 connect | tee "$T/output"
	grep -qx 'variant: rdma_connect' "$T"/connect-*/log
	grep -q '^not ok .* a connection opens' "$T/output"
}

check "the connect test fails" wrong_build_fails
check "with the handler stuck in rdma_connect()" grep -E '\] +rdma_connect\+' "$T"/connect-*/a.console
