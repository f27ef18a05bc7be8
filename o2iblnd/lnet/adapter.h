/* SPDX-License-Identifier: GPL-2.0 */
/* LNet's o2ib driver, which hands everything to the transport. */
#ifndef O2IB_LNET_ADAPTER_H
#define O2IB_LNET_ADAPTER_H

#include <linux/mutex.h>
#include <linux/workqueue.h>
#include <o2iblnd/lnd.h>

#include "lnet/lnet_compat.h"

/* A place in one of lctl's lists: just after @peer, with so many entries before it. */
struct o2ib_bookmark {
	u64 peer;
	unsigned int entries;
};

/**
 * struct o2ib_rail - one interface, as LNet and the transport each know it
 * @lnet: whose ni_data is this
 * @transport: whose context is this
 * @link_lock: makes the newest link state the last one that LNet is told
 * @listing_lock: guards @bookmarks
 * @bookmarks: in the list of peers, and in that of connections
 * @watch: looks for the changes that LNet makes without calling its driver
 * @timeout: LNet's, when @watch last looked
 * @conns_per_peer: likewise
 * @had_grace: @watch has found LNet deleting the interface, and has waited
 * @shutting_down: LNet has finished with the interface, so arrivals are discarded
 * @heard: an arrival has been discarded
 * @cut_off: an arrival closes its connection
 */
struct o2ib_rail {
	struct lnet_ni *lnet;
	struct o2ib_ni *transport;
	struct mutex link_lock;
	struct mutex listing_lock;
	struct o2ib_bookmark bookmarks[2];
	struct delayed_work watch;
	int timeout;
	int conns_per_peer;
	bool had_grace;
	bool shutting_down;
	bool heard;
	bool cut_off;
};

static inline bool o2ib_lnet_is_stopping(void)
{
	return READ_ONCE(the_lnet.ln_state) == LNET_STATE_STOPPING;
}

static inline bool o2ib_lnet_is_leaving(const struct o2ib_rail *rail)
{
	return READ_ONCE(rail->lnet->ni_state) == LNET_NI_STATE_DELETING ||
	       o2ib_lnet_is_stopping();
}

/* rail.c */
int o2ib_lnet_startup(struct lnet_ni *ni);
void o2ib_lnet_shutdown(struct lnet_ni *ni);

/* lctl.c */
int o2ib_lnet_ctl(struct lnet_ni *ni, unsigned int command, void *argument);

/* message.c */
int o2ib_lnet_send(struct lnet_ni *ni, void *delivery, struct lnet_msg *msg);
int o2ib_lnet_deliver(struct o2ib_ni *transport, struct o2ib_delivery *delivery,
		      const struct o2ib_arrival *arrival);
int o2ib_lnet_may_park(struct lnet_ni *ni, void *delivery, struct lnet_msg *msg,
		       void **new_delivery);
bool o2ib_lnet_should_wait(struct o2ib_ni *transport, void *token);
void o2ib_lnet_finish(struct o2ib_ni *transport, void *token,
		      const struct o2ib_result *result);

/* gpu.c */
const struct o2ib_mapper *o2ib_lnet_mapper(struct lnet_msg *msg);
unsigned int o2ib_lnet_gpu_distance(struct lnet_ni *ni, unsigned int gpu);

/* params.c */
int o2ib_lnet_params_init(void);
void o2ib_lnet_params_exit(void);

/* tunables.c */
int o2ib_lnet_timeout(void);
int o2ib_lnet_defaults(struct lnet_lnd_tunables *driver,
		       struct lnet_ioctl_config_lnd_cmn_tunables *net);
void o2ib_lnet_choose_tunables(struct o2ib_rail *rail,
			       struct o2ib_tunables *tunables);
void o2ib_lnet_publish_tunables(struct o2ib_rail *rail,
				const struct o2ib_tunables *tunables);
void o2ib_lnet_follow_tunables(struct o2ib_rail *rail);

/* netlink.c */
#ifdef O2IB_LNET_NETLINK
extern const struct ln_key_list o2ib_lnet_keys;
int o2ib_lnet_netlink_set(int command, struct nlattr *attr, int key,
			  void *data);
#endif

#endif
