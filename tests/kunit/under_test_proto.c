// SPDX-License-Identifier: GPL-2.0
#include "under_test.h"

#include "proto/credits.c"
#include "proto/extensions.c"
#include "proto/handshake.c"
#include "proto/ip2nets.c"
#include "proto/names.c"
#include "proto/ping.c"
#include "proto/reason.c"
#include "proto/replay.c"
#include "proto/state.c"
#include "proto/tunables.c"
#include "proto/wire.c"
