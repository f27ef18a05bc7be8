/* SPDX-License-Identifier: GPL-2.0 */
/*
 * NIDs, nets and lists of networks as text, in LNet's syntax. Parsers return
 * NULL, or a phrase that says what is wrong.
 */
#ifndef O2IB_PROTO_NAMES_H
#define O2IB_PROTO_NAMES_H

#include <o2iblnd/types.h>

#define O2IB_IFNAME_SIZE	16

struct o2ib_network {
	u32 net;
	char ifname[O2IB_IFNAME_SIZE];	/* empty if none is named */
};

struct o2ib_name o2ib_net_name(u32 net);
const char *o2ib_parse_net(const char *text, u32 *net);
const char *o2ib_parse_networks(const char *text, struct o2ib_network *list,
				unsigned int room, unsigned int *count);
const char *o2ib_parse_lnet_networks(const char *text, struct o2ib_network *list,
				     unsigned int room, unsigned int *count);
size_t o2ib_other_net_length(const char *text);
bool o2ib_read_number(const char **at, u32 max, u32 *value);

#endif
