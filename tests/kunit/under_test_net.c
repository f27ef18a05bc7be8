// SPDX-License-Identifier: GPL-2.0
#include "under_test.h"

#include "net/accept.c"
#include "net/iface.c"
#include "net/init.c"
#include "net/link.c"
#include "net/listener.c"
