// SPDX-License-Identifier: GPL-2.0
#include "under_test.h"

#include "session/answer.c"
#include "session/deadline.c"
#include "session/dial.c"
#include "session/init.c"
#include "session/lane.c"
#include "session/ledger.c"
#include "session/op.c"
#include "session/pacing.c"
#include "session/peer.c"
#include "session/resume.c"
#include "session/submit.c"
#include "session/upcall.c"
#include "session/watchdog.c"
#include "session/worker.c"

#include "rig.h"

struct delayed_work *const rig_pace_review = &pace_review;
