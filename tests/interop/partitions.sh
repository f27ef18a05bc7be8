#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Completion vectors, buffers and workers follow "lnetctl net add --cpt".
# kernels: lustre lustre-lts
# cpus: 1+1
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

WITH_LUSTRE+=" . $TOP/tests/lib/placement.sh;"

pings=$(for _ in {1..100}; do echo -n "$B "; done)
lustre_each "lnet_start ours 'options libcfs cpu_npartitions=2'" "lnet_up stock"
for cpt in 0 1; do
	lustre_on a "net_add --cpt '[$cpt]'; eventually 30 lnetctl ping $B"
	check "partition $cpt has the vectors and the buffers" lustre_on a placed_on $cpt $cpt
	check "and the workers" lustre_on a "polls_on $cpt lnetctl ping $pings"
	lustre_on a lnetctl net del --net o2ib
done
