// SPDX-License-Identifier: GPL-2.0
#include "conn/conn.h"

#define CREATE_TRACE_POINTS
#include "conn/trace.h"
