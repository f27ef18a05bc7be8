/* SPDX-License-Identifier: GPL-2.0 */
/* Each returns an exit code. main.c has counted their operands. */
#ifndef O2IBCTL_COMMANDS_H
#define O2IBCTL_COMMANDS_H

#include "kernel.h"
#include "options.h"

int run_net_add(void);
int run_net_del(void);
int run_net_show(void);
int run_list_nids(void);
int run_peer_show(void);
int run_conn_show(void);
int run_disconnect(void);
int run_ping(void);
int run_bench(void);
int run_stats(void);
int run_stats_reset(void);
int run_top(void);
int run_metrics(void);
int run_get_param(void);
int run_set_param(void);
int run_fault_add(void);
int run_fault_del(void);
int run_fault_list(void);
int run_import(void);
int run_export(void);
int run_doctor(void);

#endif
