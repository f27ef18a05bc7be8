// SPDX-License-Identifier: GPL-2.0
#include "under_test.h"

#include "portals/buffer.c"
#include "portals/endpoint.c"
#include "portals/holding.c"
#include "portals/initiator.c"
#include "portals/match.c"
#include "portals/memory.c"
#include "portals/nets.c"
#include "portals/ping.c"
#include "portals/target.c"
