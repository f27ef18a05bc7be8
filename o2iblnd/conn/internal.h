/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of conn/ offer one another. Unless noted, it needs conn->lock. */
#ifndef O2IB_CONN_INTERNAL_H
#define O2IB_CONN_INTERNAL_H

#include "conn/conn.h"

#define O2IB_CHAIN_WRS		24
#define O2IB_CHAIN_SGES		160

static inline void o2ib_count(struct o2ib_conn *conn, enum o2ib_stat stat, u64 n)
{
	conn->stats[stat] += n;
	o2ib_stats_add(conn->totals, stat, n);
}

static inline bool o2ib_conn_has(const struct o2ib_conn *conn, u8 extension)
{
	return conn->limits.extensions & extension;
}

/* conn.c */
void o2ib_conn_set_state(struct o2ib_conn *conn, enum o2ib_state state);
struct o2ib_attempt *o2ib_oldest_unfinished(struct o2ib_conn *conn);

/* attempt.c */
void o2ib_conn_enqueue(struct o2ib_conn *conn, struct o2ib_attempt *attempt, enum o2ib_step step);
void o2ib_conn_move(struct o2ib_conn *conn, struct o2ib_attempt *attempt, enum o2ib_step step);
void o2ib_conn_fail_at_once(struct o2ib_conn *conn, struct o2ib_attempt *attempt,
			    enum o2ib_reason reason);

/* replay.c and held.c; the first five only for a connection that replays. */
void o2ib_replay_start(struct o2ib_conn *conn);
enum o2ib_reason o2ib_replay_receive(struct o2ib_conn *conn, const struct o2ib_msg *msg);
enum o2ib_reason o2ib_handle_session_message(struct o2ib_conn *conn, const struct o2ib_msg *msg);
void o2ib_replay_keep_refusal(struct o2ib_delivery *request);
bool o2ib_replay_push(struct o2ib_conn *conn);
bool o2ib_replay_is_due(const struct o2ib_replay *replay);
void o2ib_conn_fence(struct o2ib_conn *conn);

/* send_buffer.c */
bool o2ib_copies_have_room(struct o2ib_conn *conn);
void o2ib_copies_acknowledge(struct o2ib_conn *conn);
void o2ib_copies_free(struct o2ib_conn *conn);

/* cm.c */
int o2ib_cm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event);	/* no lock */
void o2ib_cm_stop_connecting(struct o2ib_conn *conn);			/* no lock */

/* qp.c; the last five are for the teardown, which holds no lock. */
void o2ib_note_completion(struct o2ib_conn *conn, const struct ib_wc *wc);
void o2ib_qp_failed(struct o2ib_conn *conn, const struct ib_wc *wc);
void o2ib_qp_await_sends(struct o2ib_conn *conn, unsigned long deadline);
bool o2ib_qp_drain(struct o2ib_conn *conn);
void o2ib_qp_revoke_keys(struct o2ib_conn *conn);
void o2ib_qp_destroy(struct o2ib_conn *conn);
void o2ib_qp_free(struct o2ib_conn *conn);

/* sq.c */
int o2ib_sq_create(struct o2ib_conn *conn);
void o2ib_sq_free(struct o2ib_conn *conn);
bool o2ib_sq_ready(struct o2ib_conn *conn, unsigned int nr_wrs);
union o2ib_wr *o2ib_sq_add(struct o2ib_conn *conn, enum ib_wr_opcode opcode);
union o2ib_wr *o2ib_sq_join_registration(struct o2ib_conn *conn);
void o2ib_sq_add_sge(struct o2ib_conn *conn, u64 addr, u32 length, u32 lkey);
void o2ib_sq_add_message(struct o2ib_conn *conn, struct o2ib_msg *msg,
			 const struct iov_iter *payload);
void o2ib_sq_add_invalidating(struct o2ib_conn *conn, struct o2ib_msg *msg,
			      u32 rkey);
void o2ib_sq_signal(struct o2ib_conn *conn);
void o2ib_sq_post(struct o2ib_conn *conn);

/* rq.c */
int o2ib_rq_alloc(struct o2ib_conn *conn);
int o2ib_rq_map(struct o2ib_conn *conn);
void o2ib_rq_unmap(struct o2ib_conn *conn);
struct o2ib_delivery *o2ib_rq_hold(struct o2ib_conn *conn,
				   struct o2ib_receive_buffer *buffer,
				   const struct o2ib_msg *msg);
void o2ib_rq_release(struct o2ib_delivery *delivery, bool put_acked);
void o2ib_rq_receive(struct o2ib_conn *conn, struct o2ib_receive_buffer *buffer,
		     struct ib_wc *wc);
void o2ib_rq_recycle(struct o2ib_conn *conn, struct o2ib_receive_buffer *buffer);
int o2ib_rq_post(struct o2ib_conn *conn);

/* shared_rq.c; the last three only for a connection that has rq.srq. */
void o2ib_shared_rq_init(struct o2ib_conn *conn);
int o2ib_shared_rq_choose(struct o2ib_conn *conn);
void o2ib_shared_rq_close(struct o2ib_conn *conn);			/* no lock */
void o2ib_shared_rq_catch_up(struct o2ib_conn *conn);
void o2ib_shared_rq_shorten_pauses(struct o2ib_conn *conn);
void o2ib_shared_rq_poll(struct o2ib_conn *conn);

/* recv.c */
void o2ib_handle_send(struct o2ib_conn *conn, struct o2ib_receive_buffer *buffer,
		      const struct ib_wc *wc);
void o2ib_refuse_put(struct o2ib_conn *conn, struct o2ib_attempt *attempt,
		     enum o2ib_reason reason);

/* mr.c */
enum o2ib_reason o2ib_map(struct o2ib_conn *conn, struct o2ib_attempt *attempt);
void o2ib_unmap(struct o2ib_conn *conn, struct o2ib_attempt *attempt);
unsigned int o2ib_mr_requests(const struct o2ib_conn *conn);
struct o2ib_desc o2ib_mr_register(struct o2ib_conn *conn, struct o2ib_attempt *attempt);
void o2ib_mr_invalidate(struct o2ib_conn *conn, struct o2ib_attempt *attempt);
void o2ib_mr_register_source(struct o2ib_conn *conn, struct o2ib_attempt *attempt);
bool o2ib_mr_has_key(const struct o2ib_attempt *attempt, u32 rkey);

#endif
