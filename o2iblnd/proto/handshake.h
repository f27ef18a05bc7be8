/* SPDX-License-Identifier: GPL-2.0 */
/* Verdicts on connection requests, acceptances and rejects. */
#ifndef O2IB_PROTO_HANDSHAKE_H
#define O2IB_PROTO_HANDSHAKE_H

#include "proto/wire.h"

/* Releases before 2.15 refuse more. We accept up to O2IB_MAX_FRAGS. */
#define O2IB_OFFERED_FRAGS	256
#define O2IB_PRIVILEGED_PORTS	1024
/* A peer that has come back goes unnoticed for at most this long. */
#define O2IB_MAX_PAUSE_MS	2000

/* What the passive side knows about a request, apart from its bytes. */
struct o2ib_passive {
	struct o2ib_end self;	/* zero if no interface here has its dst NID */
	u16 max_depth;
	u32 src_addr;
	u16 src_port;
	bool iwarp;
	bool require_privileged_port;
	bool allow_nid_mismatch;
	u8 extensions;		/* those switched on */
};

enum o2ib_reason o2ib_judge_request(const struct o2ib_msg *request,
				    const struct o2ib_passive *passive,
				    struct o2ib_limits *agreed);
struct o2ib_reject o2ib_make_reject(enum o2ib_reason reason,
				    const struct o2ib_passive *passive);

enum o2ib_reason o2ib_judge_accept(const struct o2ib_msg *accept,
				   const struct o2ib_end *self, u64 peer_nid,
				   const struct o2ib_limits *offer);
enum o2ib_reason o2ib_judge_reject(int cm_status, const void *data, size_t size,
				   struct o2ib_limits *offer, bool *retry);
int o2ib_retry_delay_ms(unsigned int failures);
unsigned int o2ib_dial_pause_ms(unsigned int failures);

enum o2ib_reason o2ib_judge_message(const struct o2ib_msg *msg,
				    const struct o2ib_end *self,
				    const struct o2ib_end *peer);

#endif
