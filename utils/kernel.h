/* SPDX-License-Identifier: GPL-2.0 */
/* The modules' files and devices, as docs/ABI describes them. */
#ifndef O2IBCTL_KERNEL_H
#define O2IBCTL_KERNEL_H

#include "output.h"
#include "proto/names.h"

#define SYSFS_ROOT	"/sys/kernel/o2iblnd"
#define PARAMETERS	"/sys/module/o2iblnd/parameters"
#define DEBUGFS_ROOT	"/sys/kernel/debug/o2iblnd"
#define MAX_VALUE	4096
/* In seconds. After that, a peer that nobody has tried again may just have been retired. */
#define FAILURE_COUNTS_FOR	3600

bool module_loaded(void);
int need_module(void);
int open_device(const char *module, int *fd);
bool read_value(const char *path, char value[MAX_VALUE]);
json_object *typed_value(const char *name, const char *text);
json_object *read_directory(const char *path);
json_object *read_directories(const char *pattern, const char *const *keys);
json_object *read_nets(void);
json_object *read_failed_peers(const char *nid);
bool is_lnets(u64 nid);

__printf(2, 3) int transact(json_object **answer, const char *template, ...);
__printf(1, 2) int command(const char *template, ...);

#endif
