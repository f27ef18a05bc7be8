// SPDX-License-Identifier: GPL-2.0
#include "under_test.h"

#include "conn/attempt.c"
#include "conn/cm.c"
#include "conn/conn.c"
#include "conn/mr.c"
#include "conn/qp.c"
#include "conn/recv.c"
#include "conn/rq.c"
#include "conn/send.c"
#include "conn/shared_rq.c"
#include "conn/sq.c"
