// SPDX-License-Identifier: GPL-2.0
#include "proto/state.h"

#define DO(action)	{ O2IB_DO_##action }
#define IGNORE		DO(IGNORE)
#define CLOSE(reason)	{ O2IB_DO_CLOSE, O2IB_##reason }
#define CLOSE_ANY(reason) {						\
	CLOSE(reason), CLOSE(reason), CLOSE(reason), CLOSE(reason),	\
	CLOSE(reason), IGNORE						\
}

/*
 * Columns: resolving address, resolving route, connecting,
 *          accepting, established, closing.
 */
const struct o2ib_transition o2ib_transitions[O2IB_INPUTS][O2IB_STATES] = {
	[O2IB_ON_ADDR_RESOLVED] = {
		DO(RESOLVE_ROUTE), IGNORE, IGNORE,
		IGNORE, IGNORE, IGNORE,
	},
	[O2IB_ON_ADDR_ERROR] = {
		CLOSE(NO_ADDRESS), IGNORE, IGNORE,
		IGNORE, IGNORE, IGNORE,
	},
	[O2IB_ON_ROUTE_RESOLVED] = {
		IGNORE, DO(CONNECT), IGNORE,
		IGNORE, IGNORE, IGNORE,
	},
	[O2IB_ON_ROUTE_ERROR] = {
		IGNORE, CLOSE(NO_PATH), IGNORE,
		IGNORE, IGNORE, IGNORE,
	},
	[O2IB_ON_ESTABLISHED] = {
		IGNORE, IGNORE, DO(READ_ACCEPT),
		DO(ESTABLISH), IGNORE, IGNORE,
	},
	/* The active side leaves early data queued until it has the CONNACK. */
	[O2IB_ON_FIRST_DATA] = {
		IGNORE, IGNORE, IGNORE,
		DO(ESTABLISH), IGNORE, IGNORE,
	},
	/* A reject can follow establishment, and then no disconnect does. */
	[O2IB_ON_REJECTED] = {
		CLOSE(REFUSED), CLOSE(REFUSED), DO(READ_REJECT),
		CLOSE(DISCONNECTED), CLOSE(DISCONNECTED), IGNORE,
	},
	/* On RoCE this also says that the peer's MAC address has changed. */
	[O2IB_ON_UNREACHABLE] = CLOSE_ANY(UNREACHABLE),
	[O2IB_ON_CONNECT_ERROR] = CLOSE_ANY(UNREACHABLE),
	[O2IB_ON_DISCONNECTED] = CLOSE_ANY(DISCONNECTED),
	[O2IB_ON_DEVICE_REMOVAL] = CLOSE_ANY(DEVICE_REMOVED),
	[O2IB_ON_ADDR_CHANGE] = CLOSE_ANY(DEVICE_CHANGED),
	[O2IB_ON_DEADLINE] = {
		CLOSE(NO_ADDRESS), CLOSE(NO_PATH), CLOSE(CONNECT_TIMEOUT),
		CLOSE(CONNECT_TIMEOUT), IGNORE, IGNORE,
	},
	[O2IB_ON_OTHER] = {
		IGNORE, IGNORE, IGNORE,
		IGNORE, IGNORE, IGNORE,
	},
};

const char *const o2ib_state_names[O2IB_STATES] = {
	[O2IB_RESOLVING_ADDR]	= "resolving_address",
	[O2IB_RESOLVING_ROUTE]	= "resolving_route",
	[O2IB_CONNECTING]	= "connecting",
	[O2IB_ACCEPTING]	= "accepting",
	[O2IB_ESTABLISHED]	= "established",
	[O2IB_CLOSING]		= "closing",
};
