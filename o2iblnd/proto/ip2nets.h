/* SPDX-License-Identifier: GPL-2.0 */
/*
 * LNet's rules that choose a node's nets by its IP addresses, as in
 * "o2ib0(ib0) 10.0.[1-4].*; o2ib1(ib0) 10.1.*.[2-200/2]". Errors are as in names.h.
 */
#ifndef O2IB_PROTO_IP2NETS_H
#define O2IB_PROTO_IP2NETS_H

#include "proto/names.h"

struct o2ib_addresses {
	const u32 *list;
	unsigned int count;
	const char *default_ifname;	/* for a net that names none; only rules need it */
};

const char *o2ib_match_pattern(const char *pattern, struct o2ib_addresses addresses,
			       bool *matched);
const char *o2ib_parse_ip2nets(char *rules, struct o2ib_addresses addresses,
			       struct o2ib_network *list, unsigned int room, unsigned int *count);

#endif
