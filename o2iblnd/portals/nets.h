/* SPDX-License-Identifier: GPL-2.0 */
/* The interfaces that this module owns itself, as control/ manages them. */
#ifndef O2IB_PORTALS_NETS_H
#define O2IB_PORTALS_NETS_H

#include <o2iblnd/lnd.h>

/* The owner of those interfaces. */
extern const struct o2ib_upcalls o2ib_portals_upcalls;

int o2ib_portals_init(void);
void o2ib_portals_exit(void);

/* @config's upcalls and context are ignored. */
int o2ib_net_add(const struct o2ib_ni_config *config, struct o2ib_why *why);
/* Deletes @ifname from @net or, if it is NULL, all of @net; or -ENOENT. */
int o2ib_net_del(u32 net, const char *ifname);
void o2ib_nets_del_all(void);

#endif
