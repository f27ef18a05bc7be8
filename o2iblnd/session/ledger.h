/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Replay, for a peer. A closed connection leaves a ledger: how many messages it received,
 * which is final, and for a time its lane, with all that is unfinished. The two ends
 * exchange these counts on any other connection, and each then repeats what is missing.
 * Since a count never changes, it does not matter who asks, how often, or how late.
 *
 * Everything here needs the peer's lock, unless it says otherwise.
 */
#ifndef O2IB_SESSION_LEDGER_H
#define O2IB_SESSION_LEDGER_H

#include "session/internal.h"

struct o2ib_ledger {
	struct list_head entry;		/* in peer->ledgers, the oldest first */
	struct o2ib_lane *lane;		/* until it has nothing left */
	u64 name;
	struct o2ib_note peers_hello;
	struct o2ib_tally tally;
	u64 peers_count;
	unsigned long forget_at;

	bool fenced;			/* so our count may be stated */
	bool told;			/* @peers_count is known */
	bool settled;			/* and has been acted on */
	bool has_messages;
};

/* ledger.c */
void o2ib_ledger_open(struct o2ib_peer *peer, struct o2ib_lane *lane);
void o2ib_ledger_note_count(const struct o2ib_lane *talker, struct o2ib_ledger *ledger, u64 count);
unsigned long o2ib_ledgers_tend(struct o2ib_peer *peer);
void o2ib_ledgers_end(struct o2ib_peer *peer, enum o2ib_reason reason);
bool o2ib_ledgers_have_messages(const struct o2ib_peer *peer);
bool o2ib_ledgers_abort(struct o2ib_peer *peer, void *token);

/* resume.c */
unsigned long o2ib_peer_resume(struct o2ib_peer *peer);
bool o2ib_peer_is_settling(const struct o2ib_peer *peer);
bool o2ib_peer_may_resume(const struct o2ib_peer *peer);

#endif
