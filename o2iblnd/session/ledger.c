// SPDX-License-Identifier: GPL-2.0
/* A ledger's life, from its connection's close until nobody can need it. */
#include "conn/trace.h"
#include "session/ledger.h"

#define MIN_LEDGERS	16
#define MAX_STRIKES	5

static unsigned long replay_window(void)
{
	return (unsigned long)o2ib_param(replay_window) * HZ;
}

static void log_not_resumed(const struct o2ib_peer *peer, unsigned long started,
			    enum o2ib_reason reason)
{
	o2ib_log_failure(READ_ONCE(peer->ni->nid), peer->nid, "resuming", started, reason);
}

/* Needs the connection's lock. What the lane still holds fails with @reason. */
static void let_go(struct o2ib_lane *lane, enum o2ib_reason reason)
{
	lane->in_ledger = false;
	o2ib_conn_give_up(&lane->conn, reason);
	o2ib_lane_hold_back(lane, false);
	o2ib_lane_finish_elsewhere(lane);
}

/* A @reason of O2IB_OK stands for the one that the connection closed with. */
static void drop_lane(struct o2ib_ledger *ledger, enum o2ib_reason reason)
{
	struct o2ib_lane *lane = ledger->lane;
	unsigned int scope;

	if (!lane)
		return;
	scope = o2ib_conn_lock(&lane->conn);
	let_go(lane, reason ?: lane->conn.reason);
	o2ib_conn_unlock(&lane->conn, scope);
	o2ib_lane_put(lane);
	ledger->lane = NULL;
}

/* From now on the peer is told that we know nothing of it, and fails its own messages. */
static void end_ledger(struct o2ib_peer *peer, struct o2ib_ledger *ledger,
		       enum o2ib_reason reason)
{
	drop_lane(ledger, reason);
	list_del(&ledger->entry);
	peer->nr_ledgers--;
	kfree(ledger);
}

void o2ib_ledgers_end(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	struct o2ib_ledger *ledger, *next;

	lockdep_assert_held(&peer->lock);
	list_for_each_entry_safe(ledger, next, &peer->ledgers, entry)
		end_ledger(peer, ledger, reason);
	peer->resuming = false;
}

bool o2ib_ledgers_have_messages(const struct o2ib_peer *peer)
{
	struct o2ib_ledger *ledger;

	list_for_each_entry(ledger, &peer->ledgers, entry)
		if (ledger->has_messages)
			return true;
	return false;
}

/*
 * A peer that did not hang up itself may learn of the close only with its next keepalive.
 * On iWARP every break looks like a disconnect.
 */
static unsigned long time_to_remember(const struct o2ib_lane *lane, bool has_messages)
{
	unsigned long seconds = o2ib_ni_timeout(lane->ni) + max(o2ib_param(keepalive), 0);

	if (lane->conn.reason == O2IB_DISCONNECTED && !lane->conn.iwarp && !has_messages)
		seconds = 0;
	return seconds * HZ + 2 * replay_window();
}

static void fill_in(struct o2ib_ledger *ledger, struct o2ib_lane *lane)
{
	const struct o2ib_replay *replay = &lane->conn.replay;

	kref_get(&lane->ref);
	lane->in_ledger = true;
	ledger->lane = lane;
	ledger->name = replay->hello.name;
	ledger->peers_hello = replay->peers_hello;
	ledger->tally = replay->tally;
	/* Without the peer's HELLO no request went either way, and we have nothing to ask. */
	ledger->settled = !replay->tally.hello_received;
	ledger->has_messages = o2ib_conn_holds_messages(&lane->conn);
	ledger->forget_at = jiffies + time_to_remember(lane, ledger->has_messages);
}

/* New messages wait too if the fault is this node's, since that says nothing of the peer. */
static void open_window(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	peer->resume_by = jiffies + replay_window();
	peer->resuming = peer->nr_waiting || o2ib_ledgers_have_messages(peer) ||
			 o2ib_reasons[reason].blame == O2IB_BLAME_LOCAL;
}

/*
 * The peer had agreed to replay, and then the connection broke ahead of its HELLO. That is
 * a break like any other to the messages that wait. One window covers a run of such breaks.
 */
static bool broke_while_greeting(const struct o2ib_peer *peer, const struct o2ib_lane *lane)
{
	return peer->nr_waiting && !peer->resuming && !peer->failures && !lane->disowned &&
	       !lane->conn.replay.peer_left && o2ib_session_outlives(lane->conn.reason);
}

static struct o2ib_ledger *least_needed(struct o2ib_peer *peer)
{
	struct o2ib_ledger *ledger;

	list_for_each_entry(ledger, &peer->ledgers, entry)
		if (!ledger->lane)
			return ledger;
	return list_first_entry(&peer->ledgers, struct o2ib_ledger, entry);
}

/*
 * @lane has just been detached. Without memory for a ledger its messages fail, and so they
 * do if the lanes that are open or held are more than max_conns.
 */
void o2ib_ledger_open(struct o2ib_peer *peer, struct o2ib_lane *lane)
{
	struct o2ib_ledger *ledger = NULL;
	unsigned int scope;

	lockdep_assert_held(&peer->lock);
	if (!o2ib_lane_replays(lane))
		return;
	scope = o2ib_conn_lock(&lane->conn);
	if (lane->conn.replay.holding && !lane->disowned &&
	    atomic_read(&o2ib_objects.conn_records) <= o2ib_param(max_conns))
		ledger = kzalloc(sizeof(*ledger), O2IB_GFP_TRY);
	if (ledger)
		fill_in(ledger, lane);
	else
		let_go(lane, lane->conn.reason);
	o2ib_conn_unlock(&lane->conn, scope);

	if (ledger) {
		list_add_tail(&ledger->entry, &peer->ledgers);
		peer->has_lost_a_lane = true;
		if (++peer->nr_ledgers > max(o2ib_param(max_peer_conns), MIN_LEDGERS))
			end_ledger(peer, least_needed(peer), O2IB_OK);
	}
	if (lane->opened ? ledger || o2ib_ledgers_have_messages(peer) :
			   broke_while_greeting(peer, lane))
		open_window(peer, lane->conn.reason);
}

/* A peer that has restarted may answer before its HELLO, when only its stamp shows that. */
static void peer_has_no_record(const struct o2ib_lane *talker, struct o2ib_ledger *ledger)
{
	struct o2ib_peer *peer = talker->peer;
	bool restarted = ledger->lane &&
			 ledger->lane->conn.remote.stamp != talker->conn.remote.stamp;

	if (ledger->has_messages)
		log_not_resumed(peer, jiffies, restarted ? O2IB_PEER_RESTARTED : O2IB_DISCONNECTED);
	end_ledger(peer, ledger, restarted ? O2IB_PEER_RESTARTED : O2IB_OK);
}

/* What the peer says, on @talker, that it received. This may free @ledger. */
void o2ib_ledger_note_count(const struct o2ib_lane *talker, struct o2ib_ledger *ledger, u64 count)
{
	struct o2ib_peer *peer = talker->peer;

	if (count == O2IB_COUNT_UNKNOWN) {
		peer_has_no_record(talker, ledger);
	} else if (!o2ib_count_is_possible(&ledger->tally, count) ||
		   (ledger->told && count != ledger->peers_count)) {
		log_not_resumed(peer, jiffies, O2IB_BAD_COUNT);
		end_ledger(peer, ledger, O2IB_BAD_COUNT);
	} else {
		ledger->peers_count = count;
		ledger->told = true;
	}
}

static enum o2ib_reason why_not_resumed(const struct o2ib_ni *ni)
{
	return o2ib_link_allows_dialling(ni) ? O2IB_NOT_RESUMED : O2IB_LINK_STAYED_DOWN;
}

/* A message's own deadline has come first. A silent peer says more than the window would. */
static enum o2ib_reason why_late_for_replay(const struct o2ib_lane *lane)
{
	enum o2ib_reason reason = why_not_resumed(lane->ni);

	return reason == O2IB_NOT_RESUMED && lane->conn.reason == O2IB_SEND_TIMEOUT ?
	       O2IB_SEND_TIMEOUT : reason;
}

/* If the peer may have the header, an orphan stays behind to withdraw the request. */
static void fail_held(struct o2ib_lane *lane, struct o2ib_op *op)
{
	struct o2ib_attempt *attempt = &op->attempt;

	if (!o2ib_attempt_is_answer(attempt) && attempt->kind != O2IB_KIND_SEND &&
	    !attempt->unsent && o2ib_op_finish_early(op))
		attempt->abandoned = true;
	else
		o2ib_conn_end(&lane->conn, attempt, attempt->reason);
}

/* Ends those that are cancelled, late or better sent another way. Returns the next deadline. */
static unsigned long sweep(struct o2ib_peer *peer, struct o2ib_lane *lane, unsigned long when)
{
	/* A connection that we closed over one message says nothing against the path. */
	bool path_is_suspect = lane->conn.reason != O2IB_ABORTED || peer->failures ||
			       !o2ib_link_allows_dialling(peer->ni);
	struct o2ib_op *op, *next;

	list_for_each_entry_safe(op, next, &lane->conn.queues[O2IB_STEP_REPLAY], attempt.entry) {
		if (op->orphan)
			continue;
		if (path_is_suspect && !o2ib_op_waits_for_replay(op))
			o2ib_attempt_settle(&op->attempt, lane->conn.reason);
		else if (time_after_eq(jiffies, op->deadline))
			o2ib_attempt_settle(&op->attempt, why_late_for_replay(lane));

		if (op->attempt.settled) {
			fail_held(lane, op);
			continue;
		}
		when = o2ib_earlier(when, op->deadline);
		WRITE_ONCE(peer->longest_hold,
			   max(peer->longest_hold, jiffies - op->attempt.started));
	}
	return when;
}

/* False if there is no memory yet. */
static bool revive_copies(struct o2ib_lane *lane, u64 count)
{
	struct o2ib_conn *conn = &lane->conn;
	struct o2ib_copy copy;
	struct o2ib_op *op;

	while (o2ib_conn_find_copy(conn, count, &copy)) {
		op = o2ib_op_from_copy(lane->ni, conn->remote.nid, &copy);
		if (!op)
			return false;
		o2ib_conn_hold(conn, &op->attempt);
		o2ib_conn_forget_copy(conn, copy.position);
	}
	return true;
}

/* What has to be sent again goes ahead of the messages that wait. */
static bool settle(struct o2ib_peer *peer, struct o2ib_lane *lane, u64 count)
{
	unsigned int repeated = 0;
	struct o2ib_op *op;
	LIST_HEAD(again);

	if (!revive_copies(lane, count))
		return false;
	o2ib_conn_settle(&lane->conn, count, &again);
	list_for_each_entry(op, &again, attempt.entry) {
		op->replayed = true;
		op->attempt.step = O2IB_STEP_CONNECT;
		repeated += !op->attempt.unsent && !op->attempt.abandoned;
		WRITE_ONCE(peer->nr_waiting, peer->nr_waiting + 1);
	}
	list_splice(&again, &peer->waiting);
	o2ib_stats_add(peer->ni->stats, O2IB_STAT_REPLAYED, repeated);
	trace_o2ib_replay(&lane->conn, "resumed", repeated);
	return true;
}

static void mark_settled(struct o2ib_peer *peer, struct o2ib_ledger *ledger)
{
	ledger->settled = true;
	o2ib_stats_add(peer->ni->stats, O2IB_STAT_RESUMES, 1);
}

/* One connection after another moves nothing and fails with an RDMA error, perhaps over one message. */
static bool is_poisoned(struct o2ib_peer *peer, const struct o2ib_conn *conn)
{
	if (conn->stats[O2IB_STAT_BYTES_SENT] || conn->stats[O2IB_STAT_BYTES_RECEIVED])
		peer->strikes = 0;
	else if (conn->reason == O2IB_DEVICE_ERROR || conn->reason == O2IB_PEER_QP_ERROR ||
		 conn->reason == O2IB_OUT_OF_SEQUENCE)
		return ++peer->strikes >= MAX_STRIKES;
	return false;
}

/* False if the ledger must end. */
static bool tend_lane(struct o2ib_peer *peer, struct o2ib_ledger *ledger, unsigned long *when)
{
	struct o2ib_lane *lane = ledger->lane;
	unsigned int scope = o2ib_conn_lock(&lane->conn);
	bool holding = lane->conn.replay.holding, spent;

	/* Its reason is final only once it is fenced. */
	if (!ledger->fenced && lane->conn.replay.fenced && is_poisoned(peer, &lane->conn))
		holding = false;
	ledger->fenced = lane->conn.replay.fenced;
	*when = sweep(peer, lane, o2ib_earlier(*when, jiffies + HZ));
	if (holding && ledger->fenced && ledger->told && !ledger->settled) {
		if (settle(peer, lane, ledger->peers_count))
			mark_settled(peer, ledger);
		else
			*when = jiffies + O2IB_MEMORY_RETRY;
	}
	ledger->has_messages = o2ib_conn_holds_messages(&lane->conn);
	spent = ledger->fenced && !ledger->has_messages && !o2ib_lane_is_delivering(lane);
	o2ib_lane_finish_elsewhere(lane);
	o2ib_conn_unlock(&lane->conn, scope);

	if (spent)
		drop_lane(ledger, O2IB_OK);
	return holding;
}

static void expire_window(struct o2ib_peer *peer)
{
	enum o2ib_reason reason = why_not_resumed(peer->ni);
	struct o2ib_ledger *ledger, *next;

	if (o2ib_peer_fail_repeats(peer, reason) || o2ib_ledgers_have_messages(peer)) {
		o2ib_stats_add(peer->ni->stats, O2IB_STAT_WINDOWS_EXPIRED, 1);
		log_not_resumed(peer, peer->resume_by - replay_window(), reason);
	}
	list_for_each_entry_safe(ledger, next, &peer->ledgers, entry) {
		if (!ledger->has_messages)
			continue;
		trace_o2ib_replay(&ledger->lane->conn, "expired", 0);
		end_ledger(peer, ledger, reason);
	}
	peer->resuming = false;
	o2ib_peer_stop_outwaiting(peer);
}

/* A connection that has come up in time gets as long as the messages' deadlines allow. */
static bool has_replaying_lane(const struct o2ib_peer *peer)
{
	struct o2ib_lane *lane;

	list_for_each_entry(lane, &peer->lanes, entry)
		if (o2ib_lane_replays(lane))
			return true;
	return false;
}

static bool peer_has_restarted(const struct o2ib_peer *peer, const struct o2ib_ledger *ledger)
{
	return ledger->tally.hello_received &&
	       ledger->peers_hello.value != READ_ONCE(peer->identity);
}

/* Returns when to look again, which matters only if a ledger is left. */
unsigned long o2ib_ledgers_tend(struct o2ib_peer *peer)
{
	unsigned long when = jiffies + MAX_JIFFY_OFFSET;
	struct o2ib_ledger *ledger, *next;

	lockdep_assert_held(&peer->lock);
	WRITE_ONCE(peer->longest_hold, 0);
	list_for_each_entry_safe(ledger, next, &peer->ledgers, entry) {
		if (peer_has_restarted(peer, ledger)) {
			end_ledger(peer, ledger, O2IB_PEER_RESTARTED);
			o2ib_peer_fail_repeats(peer, O2IB_PEER_RESTARTED);
		} else if (time_after_eq(jiffies, ledger->forget_at) ||
			   (ledger->lane && !tend_lane(peer, ledger, &when))) {
			end_ledger(peer, ledger, O2IB_OK);
		} else {
			if (!ledger->lane && ledger->told && !ledger->settled)
				mark_settled(peer, ledger);
			when = o2ib_earlier(when, ledger->forget_at);
		}
	}

	if (!peer->resuming || has_replaying_lane(peer))
		return when;
	if (time_before(jiffies, peer->resume_by))
		return o2ib_earlier(when, jiffies + o2ib_step_towards(peer->resume_by));
	expire_window(peer);
	return when;
}

/* False if no ledger has the message. The caller kicks the peer, whose sweep ends it. */
bool o2ib_ledgers_abort(struct o2ib_peer *peer, void *token)
{
	struct o2ib_ledger *ledger;

	list_for_each_entry(ledger, &peer->ledgers, entry)
		if (ledger->lane && o2ib_lane_abort(ledger->lane, token))
			return true;
	return false;
}
