/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The transport's interface to an upper layer, such as LNet. It moves a header
 * and up to O2IB_MTU bytes between neighbours, and knows nothing of portals.
 *
 * Every function here may sleep. Upcalls run in process context with no lock
 * held, and never from inside one of these functions. They may block, and may
 * call anything here but o2ib_ni_destroy(). While an upcall blocks, its
 * connection may deliver nothing more; messages still finish.
 *
 * Buffers are bio_vec iterators of either direction. The iterator is copied;
 * its vector and pages must last until the message finishes.
 */
#ifndef O2IBLND_LND_H
#define O2IBLND_LND_H

#include <linux/bvec.h>
#include <linux/dma-direction.h>
#include <linux/uio.h>
#include <o2iblnd/types.h>

struct cpumask;
struct device;
struct net;
struct o2ib_delivery;
struct o2ib_ni;
struct scatterlist;

/**
 * struct o2ib_arrival - an incoming message, valid during the upcall
 * @hdr: its header, with a known type and a payload length that suits it
 * @peer: the neighbour that sent it, which is a router if @hdr names another
 * @direct: it is an optimised GET, which is answered with source pages and
 *          not with a REPLY
 */
struct o2ib_arrival {
	const struct o2ib_hdr *hdr;
	u64 peer;
	bool direct;
};

/**
 * struct o2ib_upcalls - the owner of an interface
 * @name: how sysfs names the owner
 * @deliver: a header has arrived. Return 0 and answer, now or at any later
 *           time, with one o2ib_receive() or o2ib_discard(). Or return an
 *           error, without answering, to close the peer's connection. That
 *           blames the peer, unless it is -ESHUTDOWN or -ENOMEM.
 * @finish: the message known by @token has ended, and its pages are free
 * @link_changed: optional: the interface has gone up or down
 */
struct o2ib_upcalls {
	const char *name;
	int (*deliver)(struct o2ib_ni *ni, struct o2ib_delivery *delivery,
		       const struct o2ib_arrival *arrival);
	void (*finish)(struct o2ib_ni *ni, void *token,
		       const struct o2ib_result *result);
	void (*link_changed)(struct o2ib_ni *ni, bool up);
};

/**
 * struct o2ib_tunables - what can be set for each interface
 * @peer_credits: the largest queue depth of a connection
 * @peer_credits_hiw: how many of that many credits are returned unasked
 * @conns_per_peer: how many connections to open to a peer
 * @tos: type of service of the connections that we open, or -1
 * @timeout: seconds that a message may take; 0 follows the module parameter
 */
struct o2ib_tunables {
	int peer_credits;
	int peer_credits_hiw;
	int conns_per_peer;
	int tos;
	int timeout;
};

/**
 * struct o2ib_ni_config - an interface to create
 * @net: its net; see o2ib_make_net()
 * @ifname: the network interface whose IPv4 address it takes; NULL for the
 *          module's ipif_name
 * @netns: the namespace of @ifname
 * @tunables: start from o2ib_default_tunables()
 * @wait: if the interface, its address or its RDMA device is missing, start
 *        down and come up when it appears, rather than fail
 * @upcalls: the owner, which may be called before o2ib_ni_create() returns
 * @context: see o2ib_ni_context()
 */
struct o2ib_ni_config {
	u32 net;
	const char *ifname;
	struct net *netns;
	struct o2ib_tunables tunables;
	bool wait;
	const struct o2ib_upcalls *upcalls;
	void *context;
};

/**
 * struct o2ib_ni_info - an interface as it is now
 * @nid: 0 until it has first had an address, and fixed from then on. One that
 *       was created with @wait may change it until it has first been up
 * @net: its net
 * @ifname: the name that it was created with
 * @up: it has its address, carrier and RDMA device. Connections may outlast a
 *      time without the first two
 * @numa_node: of its RDMA device, or NUMA_NO_NODE
 * @tunables: the values in force
 */
struct o2ib_ni_info {
	u64 nid;
	u32 net;
	const char *ifname;
	bool up;
	int numa_node;
	struct o2ib_tunables tunables;
};

/* A sentence for a person, about why a request was refused. */
struct o2ib_why {
	char s[160];
};

/**
 * o2ib_default_tunables() - the module parameters' values
 * @tunables: filled in
 */
void o2ib_default_tunables(struct o2ib_tunables *tunables);

/**
 * o2ib_default_timeout() - the seconds that a timeout of 0 stands for now
 *
 * Return: the module's "timeout" parameter, which can change at any time.
 */
int o2ib_default_timeout(void);

/**
 * struct o2ib_lnet_params - module parameters that only LNet acts on
 * @credits: concurrent sends of an interface
 * @peer_buffer_credits: router buffers for each peer
 * @peer_timeout: seconds of silence before a peer counts as dead
 * @timeout: the timeout parameter; 0 if it is 0 or was never set
 */
struct o2ib_lnet_params {
	int credits;
	int peer_buffer_credits;
	int peer_timeout;
	int timeout;
};

/**
 * o2ib_get_lnet_params() - read those parameters; does not sleep
 * @params: filled in
 */
void o2ib_get_lnet_params(struct o2ib_lnet_params *params);

/**
 * o2ib_param_show() - read a module parameter, as sysfs does
 * @name: the parameter's
 * @page: PAGE_SIZE bytes, for a line of text
 *
 * Return: the line's length, or -ENOENT.
 */
int o2ib_param_show(const char *name, char *page);

/**
 * o2ib_param_store() - set a module parameter, as if it had been given at load
 * @name: the parameter's
 * @text: its value
 *
 * Interfaces that exist keep their tunables. Those of later ones follow once
 * o2ib_params_settle() is called. The caller needs CAP_NET_ADMIN.
 *
 * Return: 0, or an error whose cause is logged. That is -EBUSY for a change to
 * service, ipif_name or networks.
 */
int o2ib_param_store(const char *name, const char *text);

/**
 * o2ib_params_settle() - adjust the parameters to each other, and log how
 *
 * Return: 0, or an error whose cause is logged.
 */
int o2ib_params_settle(void);

/**
 * o2ib_ni_create() - create an interface and listen on it
 * @config: copied
 * @why: filled in on failure
 *
 * Return: the interface or an ERR_PTR(). Having no carrier is no failure.
 */
struct o2ib_ni *o2ib_ni_create(const struct o2ib_ni_config *config,
			       struct o2ib_why *why);

/**
 * o2ib_ni_destroy() - close an interface, without any help from its peers
 * @ni: the interface
 *
 * On return every message has finished and no upcall is running or will run.
 * Deliveries that are unanswered must still be answered, to free them.
 */
void o2ib_ni_destroy(struct o2ib_ni *ni);

/**
 * o2ib_ni_retune() - change a running interface; does not sleep
 * @ni: the interface
 * @tunables: conns_per_peer and tos for new connections, and timeout for new
 *            messages; the rest is ignored
 * @why: filled in on failure
 *
 * Return: 0, or -ERANGE with nothing changed.
 */
int o2ib_ni_retune(struct o2ib_ni *ni, const struct o2ib_tunables *tunables,
		   struct o2ib_why *why);

/**
 * typedef o2ib_peer_lost_fn - the upcall of o2ib_ni_enable_failover()
 * @ni: the interface
 * @peer: a neighbour whose last connection, or attempt at one, has failed
 *        through its fault or the network's
 * @last_heard: when it last sent anything, by ktime_get_seconds(); 0 if unknown
 *
 * While this blocks, messages that need a connection to @peer go on waiting.
 */
typedef void (*o2ib_peer_lost_fn)(struct o2ib_ni *ni, u64 peer, s64 last_heard);

/**
 * o2ib_ni_enable_failover() - say that the owner has other ways to its peers
 * @ni: the interface
 * @peer_lost: how to tell the owner that one way is dead
 *
 * From now on a connect, or the wait for a carrier, is given up after a quarter
 * of the timeout or 10 s, whichever is longer. It does not sleep.
 */
void o2ib_ni_enable_failover(struct o2ib_ni *ni, o2ib_peer_lost_fn peer_lost);

/**
 * o2ib_ni_report_lost_peers() - the upcall of o2ib_ni_enable_failover(), and nothing else
 * @ni: the interface
 * @peer_lost: how to tell the owner
 */
void o2ib_ni_report_lost_peers(struct o2ib_ni *ni, o2ib_peer_lost_fn peer_lost);

/**
 * typedef o2ib_replay_filter_fn - should this message wait for its connection to be replaced?
 * @ni: the interface
 * @token: of a message that has not finished
 *
 * It runs under a lock, and so may sleep but may call only o2ib_ni_context().
 *
 * Return: false if the owner would rather send it another way. It then fails at once.
 */
typedef bool (*o2ib_replay_filter_fn)(struct o2ib_ni *ni, void *token);

/**
 * o2ib_ni_filter_replay() - choose the messages that wait for a replay
 * @ni: the interface
 * @should_wait: asked only when a connection or a connect has failed, for a peer that
 *               has agreed on replay
 *
 * Without a filter they all wait. It does not sleep.
 */
void o2ib_ni_filter_replay(struct o2ib_ni *ni, o2ib_replay_filter_fn should_wait);

/**
 * o2ib_ni_allow_any_order() - say that the owner does not depend on order
 * @ni: the interface
 *
 * From now on one connection's deliveries may run side by side, and a message
 * may pass a bulk request that cannot be posted yet. It does not sleep.
 */
void o2ib_ni_allow_any_order(struct o2ib_ni *ni);

/**
 * o2ib_ni_set_cpus() - say where an interface's work belongs
 * @ni: the interface
 * @cpus: copied. An empty mask, the default, stands for the RDMA device's NUMA node.
 *
 * Each new connection gets one of them in turn. It takes that CPU's completion vector,
 * and its buffers and workers are on that CPU's node. It does not sleep.
 */
void o2ib_ni_set_cpus(struct o2ib_ni *ni, const struct cpumask *cpus);

/**
 * o2ib_ni_context() - the owner's data
 * @ni: the interface
 *
 * Return: the context that it was created with.
 */
void *o2ib_ni_context(const struct o2ib_ni *ni);

/**
 * o2ib_ni_query() - describe an interface; does not sleep
 * @ni: the interface
 * @info: filled in
 */
void o2ib_ni_query(const struct o2ib_ni *ni, struct o2ib_ni_info *info);

/**
 * struct o2ib_message - an outgoing message
 * @peer: the neighbour to send it to
 * @hdr: its header, sent as it is
 * @data: the payload of a PUT or REPLY, or the sink of a GET; unused when
 *        there are no such bytes
 * @full_reply: for a GET, a promise that the reply will fill the sink, which
 *              allows the optimised GET
 * @token: names the message in the finish upcall
 * @reply_token: names the reply of an optimised GET likewise
 */
struct o2ib_message {
	u64 peer;
	struct o2ib_hdr hdr;
	struct iov_iter data;
	bool full_reply;
	void *token;
	void *reply_token;
};

/**
 * o2ib_is_direct_get() - will this message go as an optimised GET?
 * @message: the message
 *
 * If so, no REPLY is delivered. The request finishes, and then the reply, with
 * its length or with -ENODATA if nothing matched.
 *
 * Return: the answer, which depends on @message alone.
 */
bool o2ib_is_direct_get(const struct o2ib_message *message);

/**
 * o2ib_send() - send a message, connecting first if need be
 * @ni: the interface to send from
 * @message: copied
 *
 * Return: 0 if it will finish, exactly once. Otherwise it never will: -EINVAL
 * for a malformed message, -ENOMEM, or -ESHUTDOWN during o2ib_ni_destroy().
 */
int o2ib_send(struct o2ib_ni *ni, const struct o2ib_message *message);

/**
 * o2ib_receive() - answer a delivery with pages
 * @delivery: used up by this call, whatever it returns
 * @data: the sink for the payload, which is cut to fit; for an optimised GET,
 *        the source of the reply. It may be empty.
 * @token: names the transfer in the finish upcall
 *
 * Return: as o2ib_send(). A transfer whose connection has gone finishes with
 * an error, unless it is replayed.
 */
int o2ib_receive(struct o2ib_delivery *delivery, const struct iov_iter *data,
		 void *token);

/**
 * struct o2ib_mapper - for pages that only stand in for a device's memory, such as a GPU's
 * @map: as dma_map_sg(), but zero or less is a failure. No entry crosses a page.
 * @unmap: as dma_unmap_sg()
 *
 * Their @device is NULL under a software RDMA device. They run under a connection's
 * lock, and so may sleep but may call nothing in this header.
 *
 * The CPU never touches such pages, so every byte goes by RDMA. A transfer fails with
 * -EFAULT if its sink has gaps, or if the peer chose to copy it.
 */
struct o2ib_mapper {
	int (*map)(struct device *device, struct scatterlist *sg, int count,
		   enum dma_data_direction direction);
	void (*unmap)(struct device *device, struct scatterlist *sg, int count,
		      enum dma_data_direction direction);
};

/**
 * o2ib_is_direct_get_with() - o2ib_is_direct_get(), for o2ib_send_with()
 * @message: the message
 * @mapper: as for o2ib_send_with()
 *
 * Return: the answer. With a mapper it is also true of a short GET.
 */
bool o2ib_is_direct_get_with(const struct o2ib_message *message,
			     const struct o2ib_mapper *mapper);

/**
 * o2ib_send_with() - o2ib_send(), with the caller's way to map the pages
 * @ni: the interface to send from
 * @message: copied
 * @mapper: lasts until the message finishes; NULL for ordinary memory
 *
 * Return: as o2ib_send().
 */
int o2ib_send_with(struct o2ib_ni *ni, const struct o2ib_message *message,
		   const struct o2ib_mapper *mapper);

/**
 * o2ib_receive_with() - o2ib_receive(), with the caller's way to map the pages
 * @delivery: used up by this call, whatever it returns
 * @data: as for o2ib_receive()
 * @token: likewise
 * @mapper: lasts until the transfer finishes; NULL for ordinary memory
 *
 * Return: as o2ib_receive().
 */
int o2ib_receive_with(struct o2ib_delivery *delivery, const struct iov_iter *data,
		      void *token, const struct o2ib_mapper *mapper);

/**
 * o2ib_ni_distance() - how far an interface's RDMA device is from another device
 * @ni: the interface
 * @measure: given the DMA device, which may be NULL, and @other. It must not sleep.
 * @other: the caller's name for the other device
 *
 * Return: what @measure does, or UINT_MAX if there is no RDMA device. It does not sleep.
 */
unsigned int o2ib_ni_distance(struct o2ib_ni *ni,
			      unsigned int (*measure)(struct device *, unsigned int),
			      unsigned int other);

/**
 * o2ib_discard() - answer a delivery with "no match"; nothing finishes
 * @delivery: used up by this call
 */
void o2ib_discard(struct o2ib_delivery *delivery);

/**
 * o2ib_peer_reported() - did the peer itself send word of this failure?
 * @result: as given to the finish upcall
 *
 * Return: true if so. The message then arrived, and its connection stands.
 */
bool o2ib_peer_reported(const struct o2ib_result *result);

/**
 * o2ib_abort() - end a message as if its deadline had passed
 * @ni: the interface
 * @peer: the neighbour it is exchanged with
 * @token: as given to o2ib_send() or o2ib_receive(); ignored if unknown
 *
 * If the peer may be writing to the message's pages, or the device does not let
 * go of them at once, this closes the connection. Other messages that were posted
 * on it then fail, unless they are replayed. Those that were only queued wait for
 * the next connection.
 */
void o2ib_abort(struct o2ib_ni *ni, u64 peer, void *token);

/**
 * o2ib_disconnect() - close a peer's connections and fail its messages
 * @ni: the interface
 * @peer: the neighbour, or O2IB_NID_ANY for all
 *
 * Return: 0, or -ENOENT if there is no such peer.
 */
int o2ib_disconnect(struct o2ib_ni *ni, u64 peer);

/**
 * struct o2ib_peer_info - one neighbour
 * @nid: its NID
 * @connections: how many are established
 * @queue_depth: of those connections
 * @path_mtu: of those connections, in bytes; 0 where there is none
 */
struct o2ib_peer_info {
	u64 nid;
	unsigned int connections;
	unsigned int queue_depth;
	unsigned int path_mtu;
};

/**
 * o2ib_peer_query() - describe the neighbours of an interface, one by one
 * @ni: the interface
 * @index: which one, from 0
 * @info: filled in
 *
 * Return: 0, or -ENOENT past the last.
 */
int o2ib_peer_query(struct o2ib_ni *ni, unsigned int index,
		    struct o2ib_peer_info *info);

/**
 * o2ib_peer_next() - like o2ib_peer_query(), but as quick for the last as the first
 * @ni: the interface
 * @after: the NID of the neighbour before it, which need not exist; 0 for the first
 * @info: filled in
 *
 * Return: 0, or -ENOENT past the last.
 */
int o2ib_peer_next(struct o2ib_ni *ni, u64 after, struct o2ib_peer_info *info);

/**
 * o2ib_pings_allow() - let o2ibctl and o2ib_ping() send pings from an interface
 * @ni: the interface
 *
 * The owner's upcalls must first offer all that they get to o2ib_pings_deliver() and
 * o2ib_pings_finish(), and its own tokens must be even.
 *
 * Return: 0 or -ENOMEM.
 */
int o2ib_pings_allow(struct o2ib_ni *ni);

/**
 * o2ib_pings_forbid() - undo o2ib_pings_allow(), before o2ib_ni_destroy()
 * @ni: the interface
 */
void o2ib_pings_forbid(struct o2ib_ni *ni);

/**
 * o2ib_pings_deliver() - take a delivery if it answers such a ping
 * @ni: as given to the deliver upcall
 * @delivery: likewise
 * @arrival: likewise
 *
 * Return: true if it was taken, and so has been answered.
 */
bool o2ib_pings_deliver(struct o2ib_ni *ni, struct o2ib_delivery *delivery,
			const struct o2ib_arrival *arrival);

/**
 * o2ib_pings_finish() - take a finish if it is such a ping's
 * @ni: as given to the finish upcall
 * @token: likewise
 * @result: likewise
 *
 * Return: true if it was taken.
 */
bool o2ib_pings_finish(struct o2ib_ni *ni, void *token, const struct o2ib_result *result);

#endif
