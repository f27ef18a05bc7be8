/* SPDX-License-Identifier: GPL-2.0 */
/* The "net:" and "ip2nets:" sections of lnetctl's YAML, which is also what we export. */
#ifndef O2IBCTL_CONFIG_H
#define O2IBCTL_CONFIG_H

#include "proto/tunables.h"
#include "text.h"

#define CONFIG_FORMAT		1
#define CONFIG_MAX_BYTES	(1 << 20)
#define CONFIG_MAX_ENTRIES	256
#define CONFIG_MAX_ADDRESSES	4096

struct config_entry {
	struct o2ib_network network;
	struct o2ib_wishes wishes;
	int credits;	/* 0 if not given */
	size_t line;
	bool from_rule;
};

struct config {
	/* Optional: told of what is skipped. */
	void (*notice)(size_t line, const char *words);

	/* What rules choose from: the addresses of this node's interfaces that are up. */
	u32 addresses[CONFIG_MAX_ADDRESSES];
	char holders[CONFIG_MAX_ADDRESSES][O2IB_IFNAME_SIZE];
	unsigned int address_count;
	const char *default_ifname;

	struct config_entry entries[CONFIG_MAX_ENTRIES];
	unsigned int count;
	bool has_rules;
	size_t error_line;	/* 0 if it is about the whole file */
	char error[256];
};

/* @config starts zeroed, but for its notice and what describes the node. Returns false on error. */
bool config_parse(const char *text, size_t length, struct config *config);

#endif
