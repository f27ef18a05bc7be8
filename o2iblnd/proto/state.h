/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's life, as a table of state by event. */
#ifndef O2IB_PROTO_STATE_H
#define O2IB_PROTO_STATE_H

#include "proto/reason.h"

enum o2ib_state {
	O2IB_RESOLVING_ADDR,
	O2IB_RESOLVING_ROUTE,
	O2IB_CONNECTING,
	O2IB_ACCEPTING,
	O2IB_ESTABLISHED,
	O2IB_CLOSING,
	O2IB_STATES
};

enum o2ib_input {
	O2IB_ON_ADDR_RESOLVED,
	O2IB_ON_ADDR_ERROR,
	O2IB_ON_ROUTE_RESOLVED,
	O2IB_ON_ROUTE_ERROR,
	O2IB_ON_ESTABLISHED,
	O2IB_ON_FIRST_DATA,
	O2IB_ON_REJECTED,
	O2IB_ON_UNREACHABLE,
	O2IB_ON_CONNECT_ERROR,
	O2IB_ON_DISCONNECTED,
	O2IB_ON_DEVICE_REMOVAL,
	O2IB_ON_ADDR_CHANGE,
	O2IB_ON_DEADLINE,	/* of the handshake */
	O2IB_ON_OTHER,
	O2IB_INPUTS
};

/* No action is 0, so that a cell left out of the table shows. */
enum o2ib_action {
	O2IB_DO_IGNORE = 1,
	O2IB_DO_RESOLVE_ROUTE,
	O2IB_DO_CONNECT,
	O2IB_DO_READ_ACCEPT,
	O2IB_DO_READ_REJECT,
	O2IB_DO_ESTABLISH,
	O2IB_DO_CLOSE,
};

struct o2ib_transition {
	u8 action;
	u8 reason;	/* for O2IB_DO_CLOSE */
};

extern const struct o2ib_transition o2ib_transitions[O2IB_INPUTS][O2IB_STATES];
extern const char *const o2ib_state_names[O2IB_STATES];

#endif
