/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Numbers and names as people type them. Space around a value is ignored.
 * Parsers return NULL, or a phrase that says what is wrong.
 */
#ifndef O2IBCTL_TEXT_H
#define O2IBCTL_TEXT_H

#include <linux/kernel.h>

#include "proto/names.h"

char *text_trim(char *text);
const char *text_to_number(const char *text, long long *number);
const char *text_to_size(const char *text, long long *bytes);
const char *text_to_milliseconds(const char *text, long long *ms);
const char *text_to_sizes(const char *text, long long *list, unsigned int room,
			  unsigned int *count);
const char *text_to_ifname(const char *text, char ifname[O2IB_IFNAME_SIZE]);
struct o2ib_name text_of_size(long long bytes);

#endif
