#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# PUT and GET deliver every byte, and touch no other.
# faults: S3 F13 F14
# kernels: 6.1 6.12 debug
# timeout: 400
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"
# shellcheck source=tests/lib/data-path.sh
. "$TOP/tests/lib/data-path.sh"

check_data_path 1M
