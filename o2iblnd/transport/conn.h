/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection: one CM id and one queue pair, with a protection domain, a
 * completion queue and memory regions of its own.
 *
 * conn->lock guards all of it, and every post and poll is made under that lock.
 * Once the state is O2IB_CLOSING the verbs objects belong to the teardown work.
 */
#ifndef O2IB_TRANSPORT_CONN_H
#define O2IB_TRANSPORT_CONN_H

#include <linux/kfifo.h>
#include <linux/sched/mm.h>

#include "proto/credits.h"
#include "proto/state.h"
#include "transport/op.h"
#include "transport/peer.h"

/* Nothing announces that there is memory again. */
#define O2IB_MEMORY_RETRY	DIV_ROUND_UP(HZ, 50)
#define O2IB_CHAIN_WRS		24
#define O2IB_CHAIN_SGES		160
/* How long a teardown waits for the CM to act on rdma_notify(). */
#define O2IB_NOTIFY_WAIT	HZ

union o2ib_wr {
	struct ib_send_wr send;
	struct ib_rdma_wr rdma;
	struct ib_reg_wr reg;
};

/* Work requests are numbered, and complete in order. */
struct o2ib_sq {
	u32 depth;
	u32 max_inline;
	u32 next;			/* the next request's number */
	u32 done;			/* all before this have completed */
	unsigned long last_done;	/* when @done last moved */
	bool failed;			/* completions prove nothing more */
	bool cut_short;			/* a post was refused part-way */
	DECLARE_KFIFO_PTR(signals, u32);	/* @done after each signal */
	struct ib_cqe signalled;
	struct ib_cqe unsignalled;

	struct list_head free_buffers;
	struct list_head busy_buffers;
	unsigned int noops;		/* among the busy */

	/* The chain being built. It is empty whenever the lock is free. */
	unsigned int nr_wrs;
	unsigned int nr_sges;
	union o2ib_wr *wrs;
	struct ib_sge *sges;
	struct o2ib_send_buffer *open;	/* the last request's, while it fills */
};

struct o2ib_receive_buffer {
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct o2ib_buffer dma;
	void *bytes;
	unsigned int users;		/* posted again when none is left */
};

/* A credited message. It keeps its buffer until the upper layer answers. */
struct o2ib_delivery {
	struct o2ib_conn *conn;
	struct o2ib_receive_buffer *buffer;
	struct list_head entry;		/* in unused, arrivals or refusals */
	struct o2ib_msg msg;
	s32 refusal;			/* the status to answer with */
};

struct o2ib_rq {
	struct o2ib_receive_buffer *buffers;
	unsigned int nr_buffers;
	u32 buffer_size;
	void *bytes;			/* of them all, side by side */
	unsigned int nr_posted;
	struct ib_recv_wr *reposts;	/* posted ahead of the next send */
	struct o2ib_delivery *deliveries;	/* one for each credit */
	struct list_head unused;
	struct list_head arrivals;	/* for the upper layer */
	struct list_head refusals;	/* requests to answer with no data */
};

struct o2ib_state_change {
	unsigned long when;
	enum o2ib_state state;
};

struct o2ib_conn {
	struct mutex lock;		/* see above */
	struct kref ref;
	u64 number;			/* unique while the module is loaded */
	struct o2ib_ni *ni;
	struct o2ib_peer *peer;		/* valid until the state is closing */
	struct list_head entry;		/* in peer->conns */
	void *observer;
	bool active;			/* we dialled */
	bool hasty;			/* a first attempt: see HASTY_RESOLVE_MS */
	bool iwarp;

	enum o2ib_state state;
	struct o2ib_end self;
	struct o2ib_end remote;
	struct o2ib_limits limits;	/* offered, and then agreed */
	int tos;			/* as on the wire; -1 if unknown */
	unsigned int path_mtu;
	u16 local_port;
	u16 remote_port;

	/* Why it closed, what it was doing, and since when. */
	enum o2ib_reason reason;
	const char *step;
	unsigned long step_started;
	bool was_established;
	bool was_busy;
	bool retry;			/* dial again, offering @limits */
	bool disowned;			/* peer->lock: no message waits on it */

	struct rdma_cm_id *id;
	bool notified;			/* data told the CM that it is established */
	struct completion cm_established;
	struct o2ib_device *device;
	struct ib_pd *pd;
	struct o2ib_domain *domain;	/* the regions of @pd */
	struct ib_cq *cq;
	struct ib_qp *qp;
	enum o2ib_reason async_error;	/* no lock: set in interrupts */
	struct o2ib_sq sq;
	struct o2ib_rq rq;

	struct o2ib_credits credits;
	struct list_head ops[O2IB_CONN_STEPS];
	unsigned int nr_ops[O2IB_CONN_STEPS];
	u64 last_cookie;
	bool stalled;			/* for want of a credit */
	bool refusing_offers;		/* one has just waited in vain for what it lacked */
	bool short_of_memory;		/* so the watchdog must try again soon */
	bool keepalive_due;
	bool muted;			/* iWARP: the dialler must speak first */
	bool gathering;			/* sends wait for the next completion */
	struct task_struct *upcaller;	/* its sends wait, to go as one post */
	bool upcall_was_seen;		/* the running one, by the stand-in */
	bool held_up;			/* by that upcall; interrupts read this */

	unsigned long created;
	unsigned long handshake_deadline;
	unsigned long last_sent;
	unsigned long last_received;
	unsigned long last_credited;
	unsigned long last_used;	/* by the upper layer */
	unsigned long next_check;
	time64_t last_heard;

	struct work_struct work;
	struct delayed_work stand_in;
	struct task_struct *connector;	/* iWARP */
	struct work_struct teardown_work;
	struct work_struct goodbye_work;
	struct list_head goodbye_entry;	/* in ni->goodbyes */
	struct delayed_work watchdog;

	u64 stats[O2IB_CONN_STATS];
	/* Every state so far: none is entered twice. */
	struct o2ib_state_change history[O2IB_STATES];
	unsigned int nr_history;
	struct rcu_head rcu;
};

static inline void o2ib_count(struct o2ib_conn *conn, enum o2ib_stat stat, u64 n)
{
	conn->stats[stat] += n;
	o2ib_ni_count(conn->ni, stat, n);
}

/*
 * File systems write through us, so nothing under the lock may reclaim into
 * them. Pass what this returns to o2ib_conn_unlock().
 */
static inline unsigned int o2ib_conn_lock(struct o2ib_conn *conn)
{
	mutex_lock(&conn->lock);
	return memalloc_noio_save();
}

static inline void o2ib_conn_unlock(struct o2ib_conn *conn, unsigned int scope)
{
	memalloc_noio_restore(scope);
	mutex_unlock(&conn->lock);
}

static inline bool o2ib_conn_is_up(const struct o2ib_conn *conn)
{
	return READ_ONCE(conn->state) == O2IB_ESTABLISHED;
}

/* It leads to the peer as that is now, and not to an earlier incarnation. */
static inline bool o2ib_peer_is_current(const struct o2ib_peer *peer,
					const struct o2ib_conn *conn)
{
	return READ_ONCE(conn->remote.stamp) == READ_ONCE(peer->stamp);
}

static inline bool o2ib_peer_can_use(const struct o2ib_peer *peer,
				     const struct o2ib_conn *conn)
{
	return o2ib_conn_is_up(conn) && o2ib_peer_is_current(peer, conn) &&
	       !READ_ONCE(conn->muted);
}

static inline struct o2ib_op *o2ib_first_op(struct o2ib_conn *conn,
					    enum o2ib_step step)
{
	return list_first_entry_or_null(&conn->ops[step], struct o2ib_op, entry);
}

static inline bool o2ib_upcall_is_due(const struct o2ib_conn *conn)
{
	return conn->nr_ops[O2IB_STEP_UPCALL] || !list_empty(&conn->rq.arrivals);
}

/* What the first message in that queue lacks, if anything. The rest wait with it. */
static inline enum o2ib_reason o2ib_shortage(struct o2ib_conn *conn, enum o2ib_step step)
{
	struct o2ib_op *first = o2ib_first_op(conn, step);

	return first ? first->lacks : O2IB_OK;
}

/* Every operation whose upcall is not yet due. "break" does not leave it. */
#define o2ib_for_each_unfinished(op, step, conn)			\
	for ((step) = 0; (step) < O2IB_STEP_UPCALL; (step)++)		\
		list_for_each_entry(op, &(conn)->ops[step], entry)

static inline bool o2ib_conn_has(const struct o2ib_conn *conn, u8 extension)
{
	return conn->limits.extensions & extension;
}

/* Unless noted, what follows needs conn->lock. */

/* conn.c */
struct o2ib_conn *o2ib_conn_create(struct o2ib_peer *peer,
				   struct rdma_cm_id *request, u64 stamp,
				   enum o2ib_reason *reason);	/* peer->lock */
void o2ib_conn_put(struct o2ib_conn *conn);			/* no lock */
void o2ib_conn_set_state(struct o2ib_conn *conn, enum o2ib_state state);
void o2ib_conn_close_locked(struct o2ib_conn *conn, enum o2ib_reason reason);
void o2ib_conn_close(struct o2ib_conn *conn, enum o2ib_reason reason); /* none */
void o2ib_conns_say_goodbye(struct o2ib_ni *ni);		/* ni->lock */
void o2ib_conn_add_op(struct o2ib_conn *conn, struct o2ib_op *op,
		      enum o2ib_step step);
void o2ib_conn_move_op(struct o2ib_conn *conn, struct o2ib_op *op,
		       enum o2ib_step step);
void o2ib_conn_remove_op(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_conn_end_op(struct o2ib_conn *conn, struct o2ib_op *op,
		      enum o2ib_reason reason);
void o2ib_log_failure(u64 local_nid, u64 peer_nid, const char *step,
		      unsigned long started, enum o2ib_reason reason);
void o2ib_log_op_failure(const struct o2ib_op *op, const char *step,
			 enum o2ib_reason reason);

/* cm.c */
int o2ib_cm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event);
void o2ib_cm_input(struct o2ib_conn *conn, enum o2ib_input input,
		   const struct rdma_cm_event *event);
int o2ib_cm_bind(struct rdma_cm_id *id, u64 nid, int ifindex, u16 port); /* none */
void o2ib_cm_dial(struct o2ib_conn *conn);			/* no lock */
void o2ib_cm_stop_connecting(struct o2ib_conn *conn);		/* teardown */
struct rdma_conn_param o2ib_cm_param(struct o2ib_conn *conn, u8 type,
				     void *bytes);

/* worker.c */
void o2ib_conn_kick(struct o2ib_conn *conn);			/* any context */
void o2ib_conn_work(struct work_struct *work);
void o2ib_conn_stand_in(struct work_struct *work);
void o2ib_conn_progress(struct o2ib_conn *conn);
void o2ib_conn_catch_up(struct o2ib_conn *conn);

/* watchdog.c */
void o2ib_conn_watch(struct o2ib_conn *conn, unsigned long deadline);
void o2ib_conn_watchdog(struct work_struct *work);

/* deadline.c */
struct o2ib_op *o2ib_conn_expire(struct o2ib_conn *conn);
bool o2ib_conn_abort(struct o2ib_conn *conn, void *token);	/* no lock */

/* qp.c */
enum o2ib_reason o2ib_qp_create(struct o2ib_conn *conn);
bool o2ib_qp_poll(struct o2ib_conn *conn);
void o2ib_qp_failed(struct o2ib_conn *conn, const struct ib_wc *wc);
int o2ib_qp_stop(struct o2ib_conn *conn);			/* teardown */
bool o2ib_qp_drain(struct o2ib_conn *conn);			/* teardown */
void o2ib_qp_revoke_keys(struct o2ib_conn *conn);		/* teardown */
void o2ib_qp_destroy(struct o2ib_conn *conn);			/* teardown */
void o2ib_qp_free(struct o2ib_conn *conn);			/* teardown */

/* sq.c */
int o2ib_sq_create(struct o2ib_conn *conn);
void o2ib_sq_free(struct o2ib_conn *conn);
void o2ib_sq_trim(struct o2ib_conn *conn);
bool o2ib_sq_ready(struct o2ib_conn *conn, unsigned int nr_wrs);
union o2ib_wr *o2ib_sq_add(struct o2ib_conn *conn, enum ib_wr_opcode opcode);
void o2ib_sq_add_sge(struct o2ib_conn *conn, u64 addr, u32 length, u32 lkey);
void o2ib_sq_add_message(struct o2ib_conn *conn, struct o2ib_msg *msg,
			 const struct iov_iter *payload);
void o2ib_sq_add_invalidating(struct o2ib_conn *conn, struct o2ib_msg *msg,
			      u32 rkey);
void o2ib_sq_signal(struct o2ib_conn *conn);
void o2ib_sq_post(struct o2ib_conn *conn);

static inline u32 o2ib_sq_room(const struct o2ib_sq *sq)
{
	return sq->depth - (sq->next - sq->done);
}

static inline bool o2ib_sq_completed(const struct o2ib_sq *sq, u32 end)
{
	return (s32)(sq->done - end) >= 0;
}

/* rq.c */
int o2ib_rq_create(struct o2ib_conn *conn);
void o2ib_rq_unmap(struct o2ib_conn *conn);
void o2ib_rq_free(struct o2ib_conn *conn);
struct o2ib_delivery *o2ib_rq_hold(struct o2ib_conn *conn,
				   struct o2ib_receive_buffer *buffer,
				   const struct o2ib_msg *msg);
void o2ib_rq_release(struct o2ib_delivery *delivery, bool put_acked);
int o2ib_rq_post(struct o2ib_conn *conn);

/* send.c */
void o2ib_push(struct o2ib_conn *conn);
void o2ib_push_or_gather(struct o2ib_conn *conn);

/* recv.c */
void o2ib_handle_send(struct o2ib_conn *conn, struct o2ib_receive_buffer *buffer,
		      const struct ib_wc *wc);
void o2ib_refuse_put(struct o2ib_conn *conn, struct o2ib_op *op,
		     enum o2ib_reason reason);

/* mr.c */
enum o2ib_reason o2ib_map(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_unmap(struct o2ib_conn *conn, struct o2ib_op *op);
unsigned int o2ib_mr_requests(const struct o2ib_conn *conn);
struct o2ib_desc o2ib_mr_register(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_mr_invalidate(struct o2ib_conn *conn, struct o2ib_op *op);
void o2ib_mr_register_source(struct o2ib_conn *conn, struct o2ib_op *op);
bool o2ib_mr_has_key(const struct o2ib_op *op, u32 rkey);

#endif
