// SPDX-License-Identifier: GPL-2.0
#include "transport/conn.h"

#define CREATE_TRACE_POINTS
#include "transport/trace.h"
