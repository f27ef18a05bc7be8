// SPDX-License-Identifier: GPL-2.0
/*
 * What a peer's open connections do for its closed ones. They carry the counts, take over
 * the transfers that the peer continues, and get new messages only when that keeps the order.
 */
#include "session/ledger.h"

static bool can_talk(const struct o2ib_lane *lane)
{
	return o2ib_lane_replays(lane) && o2ib_conn_is_up(&lane->conn);
}

static struct o2ib_ledger *ledger_named(struct o2ib_peer *peer, u64 name, bool by_peer)
{
	struct o2ib_ledger *ledger;

	list_for_each_entry(ledger, &peer->ledgers, entry)
		if (name == (by_peer ? ledger->peers_hello.name : ledger->name))
			return ledger;
	return NULL;
}

static struct o2ib_lane *lane_named(struct o2ib_peer *peer, u64 name)
{
	struct o2ib_lane *lane;

	list_for_each_entry(lane, &peer->lanes, entry)
		if (o2ib_lane_replays(lane) && lane->conn.replay.hello.name == name)
			return lane;
	return NULL;
}

/* The peer may have closed a connection that we think is up. Its question then waits. */
static void hear_question(const struct o2ib_lane *talker, const struct o2ib_note *question)
{
	struct o2ib_ledger *ledger = ledger_named(talker->peer, question->name, false);
	struct o2ib_lane *lane = lane_named(talker->peer, question->name);

	if (ledger) {
		o2ib_ledger_note_count(talker, ledger, question->value);
	} else if (lane) {
		o2ib_teardown_hurry(lane);
		o2ib_conn_close(&lane->conn, O2IB_DISCONNECTED);
	}
}

static void hear(struct o2ib_peer *peer, struct o2ib_lane *lane)
{
	unsigned int scope = o2ib_conn_lock(&lane->conn);
	struct o2ib_replay *replay = &lane->conn.replay;
	struct o2ib_note question = replay->peers_ask, answer = replay->peers_tell;
	bool asked = o2ib_replay_has_question(replay), answered = replay->has_answer;
	struct o2ib_ledger *ledger;

	replay->has_answer = false;
	o2ib_conn_unlock(&lane->conn, scope);

	ledger = answered ? ledger_named(peer, answer.name, true) : NULL;
	if (ledger)
		o2ib_ledger_note_count(lane, ledger, answer.value);
	if (asked)
		hear_question(lane, &question);
}

/*
 * Unless the owner allows any order, a lane delivers nothing while an earlier one still
 * does. True if the lanes that are open must wait. It comes before we state a count, and
 * so before the peer repeats anything.
 */
static bool hold_back_ledgers(struct o2ib_peer *peer)
{
	struct o2ib_ledger *ledger;
	bool delivering = false;
	unsigned int scope;

	list_for_each_entry(ledger, &peer->ledgers, entry) {
		if (!ledger->lane)
			continue;
		scope = o2ib_conn_lock(&ledger->lane->conn);
		o2ib_lane_hold_back(ledger->lane, delivering);
		delivering |= !READ_ONCE(peer->ni->any_order) &&
			      o2ib_lane_is_delivering(ledger->lane);
		o2ib_conn_unlock(&ledger->lane->conn, scope);
	}
	return delivering;
}

static struct o2ib_claim claim(struct o2ib_peer *peer, const struct o2ib_msg *continuation)
{
	struct o2ib_claim found = { O2IB_CLAIM_NOTHING };
	struct o2ib_ledger *ledger;
	unsigned int scope;

	list_for_each_entry(ledger, &peer->ledgers, entry) {
		if (!ledger->lane || !ledger->fenced)
			continue;
		scope = o2ib_conn_lock(&ledger->lane->conn);
		found = o2ib_conn_claim(&ledger->lane->conn, continuation);
		o2ib_conn_unlock(&ledger->lane->conn, scope);
		if (found.kind != O2IB_CLAIM_NOTHING)
			break;
	}
	return found;
}

/* The peer's lock keeps the lane's teardown from starting, so its deliveries stay valid. */
static void continue_transfers(struct o2ib_peer *peer, struct o2ib_lane *lane)
{
	unsigned int scope = o2ib_conn_lock(&lane->conn);
	struct o2ib_delivery *continuation, *next;
	struct o2ib_claim found;
	LIST_HEAD(arrived);

	list_splice_init(&lane->conn.replay.continuations, &arrived);
	list_for_each_entry_safe(continuation, next, &arrived, entry) {
		o2ib_conn_unlock(&lane->conn, scope);
		found = claim(peer, &continuation->msg);
		scope = o2ib_conn_lock(&lane->conn);

		list_del(&continuation->entry);
		if (found.attempt)
			o2ib_lane_watch(lane, o2ib_op_of(found.attempt)->deadline);
		o2ib_conn_continue(continuation, &found);
		/* Its ledger may have nothing left now. */
		if (found.kind != O2IB_CLAIM_PARKED)
			o2ib_peer_kick(peer);
	}
	o2ib_conn_unlock(&lane->conn, scope);
}

static bool will_leave_a_ledger(const struct o2ib_lane *lane)
{
	return o2ib_lane_replays(lane) && READ_ONCE(lane->opened) &&
	       (!o2ib_conn_is_up(&lane->conn) || !o2ib_lane_is_current(lane));
}

static bool all_is_settled(const struct o2ib_peer *peer)
{
	struct o2ib_ledger *ledger;
	struct o2ib_lane *lane;

	list_for_each_entry(lane, &peer->lanes, entry)
		if (will_leave_a_ledger(lane))
			return false;
	list_for_each_entry(ledger, &peer->ledgers, entry)
		if (!ledger->settled)
			return false;
	return true;
}

/* When thousands close at once, a peer that is back must not wait for all their teardowns. */
static void hurry_ledgers(struct o2ib_peer *peer)
{
	struct o2ib_lane *lane;

	list_for_each_entry(lane, &peer->lanes, entry)
		if (will_leave_a_ledger(lane))
			o2ib_teardown_hurry(lane);
}

static void tell(struct o2ib_peer *peer, struct o2ib_conn *conn)
{
	u64 name = conn->replay.peers_ask.name;
	struct o2ib_ledger *ledger = ledger_named(peer, name, false);

	if (ledger && ledger->fenced)
		o2ib_conn_tell(conn, ledger->tally.received);
	else if (!ledger && !lane_named(peer, name))
		o2ib_conn_tell(conn, O2IB_COUNT_UNKNOWN);
}

static void ask(struct o2ib_peer *peer, struct o2ib_lane *lane)
{
	struct o2ib_ledger *ledger;

	list_for_each_entry(ledger, &peer->ledgers, entry) {
		if (!ledger->fenced || ledger->told || ledger->settled)
			continue;
		o2ib_conn_ask(&lane->conn, ledger->peers_hello.name, ledger->tally.received);
		if (lane->opened)
			lane->handshake_deadline = jiffies + o2ib_ni_connect_time(lane->ni);
		o2ib_lane_watch(lane, lane->handshake_deadline);
		return;
	}
}

/* Our HELLO comes last, so the peer knows of every close before it sends a request here. */
static void speak(struct o2ib_peer *peer, struct o2ib_lane *lane, bool settled, bool hold_back)
{
	unsigned int scope = o2ib_conn_lock(&lane->conn);
	struct o2ib_replay *replay = &lane->conn.replay;

	o2ib_lane_hold_back(lane, hold_back);
	if (o2ib_conn_is_up(&lane->conn)) {
		if (o2ib_replay_has_question(replay))
			tell(peer, &lane->conn);
		if (o2ib_replay_may_ask(replay))
			ask(peer, lane);
		replay->greets |= settled;
	}
	o2ib_lane_progress(lane);
	o2ib_conn_unlock(&lane->conn, scope);
}

/*
 * Both ends often dial after a break. Messages that kept their order on one connection
 * must not then be spread over two, so a connection too many stays as a spare.
 *
 * The ledgers have been checked against @identity. A lane that has been greeted by another
 * since then waits for the next look, or it could be given the repeats of an earlier life.
 */
static void admit_lanes(struct o2ib_peer *peer, u64 identity)
{
	unsigned int most = max_t(int, peer->most_admitted,
				  READ_ONCE(peer->ni->tunables.conns_per_peer));
	unsigned int admitted = o2ib_peer_count_usable(peer);
	struct o2ib_lane *lane;

	/* A lane that closed just now is not among those, and has messages to go first. */
	if (!all_is_settled(peer))
		return;
	list_for_each_entry(lane, &peer->lanes, entry) {
		if (peer->has_lost_a_lane && admitted >= most)
			break;
		if (lane->admitted || !can_talk(lane) || !READ_ONCE(lane->opened) ||
		    !lane->conn.replay.greets ||
		    READ_ONCE(lane->conn.replay.peers_hello.value) != identity)
			continue;
		/* A sender that finds it usable also finds the repeats that wait. */
		smp_store_release(&lane->admitted, true);
		admitted++;
	}
	peer->most_admitted = max(peer->most_admitted, admitted);
	if (admitted)
		peer->resuming = false;
}

/* It has the switch off now, or is another implementation, so no count will come. */
static bool has_stopped_replaying(const struct o2ib_peer *peer)
{
	struct o2ib_lane *lane;

	list_for_each_entry(lane, &peer->lanes, entry)
		if (o2ib_lane_is_usable(lane) && !o2ib_lane_replays(lane))
			return true;
	return false;
}

/* Does all that can be done now. Returns when to look again, if a ledger is left. */
unsigned long o2ib_peer_resume(struct o2ib_peer *peer)
{
	u64 identity = READ_ONCE(peer->identity);
	bool settled, hold_back;
	struct o2ib_lane *lane;
	unsigned long when;

	lockdep_assert_held(&peer->lock);
	list_for_each_entry(lane, &peer->lanes, entry)
		if (can_talk(lane))
			hear(peer, lane);
	when = o2ib_ledgers_tend(peer);
	if (has_stopped_replaying(peer))
		o2ib_ledgers_end(peer, O2IB_OK);

	hold_back = hold_back_ledgers(peer);
	settled = all_is_settled(peer);
	if (!settled && o2ib_peer_is_settling(peer))
		hurry_ledgers(peer);
	list_for_each_entry(lane, &peer->lanes, entry) {
		if (!can_talk(lane))
			continue;
		continue_transfers(peer, lane);
		speak(peer, lane, settled, hold_back);
	}
	admit_lanes(peer, identity);
	return when;
}

/* A connection is up, and will take messages once the counts have been exchanged. */
bool o2ib_peer_is_settling(const struct o2ib_peer *peer)
{
	struct o2ib_lane *lane;

	list_for_each_entry(lane, &peer->lanes, entry)
		if (can_talk(lane) && !lane->admitted)
			return true;
	return false;
}

/* The window is open, or will be if a connection that it has now closes. */
bool o2ib_peer_may_resume(const struct o2ib_peer *peer)
{
	struct o2ib_lane *lane;

	list_for_each_entry(lane, &peer->lanes, entry)
		if (o2ib_lane_replays(lane) && READ_ONCE(lane->opened) && !lane->disowned)
			return true;
	return peer->resuming;
}
