// SPDX-License-Identifier: GPL-2.0
/* A configuration file is refused in words, or else holds only usable nets. */
#include <config.h>

#include "fuzz.h"

static void notice(size_t line, const char *words)
{
	assert(line && *words);
}

static void check_entry(const struct config_entry *entry)
{
	struct o2ib_remark remark;

	assert(entry->network.net >> 16 == O2IB_NET_TYPE_O2IB);
	assert(*entry->network.ifname && !strpbrk(entry->network.ifname, "\n (),/"));
	for (int i = 0; i < O2IB_TUNABLES; i++)
		assert(!entry->wishes.given[i] ||
		       o2ib_range_check(&o2ib_tunable_ranges[i],
					entry->wishes.value[i], &remark));
}

void fuzz(struct input *input)
{
	static struct config config;
	uint8_t *text = rest_as_bytes(input);

	config = (struct config) {
		.notice = notice, .default_ifname = "ib0",
		.addresses = { 0xc0000201 }, .holders = { "eth0" }, .address_count = 1,
	};
	if (config_parse((char *)text, input->left, &config)) {
		for (unsigned int i = 0; i < config.count; i++)
			check_entry(&config.entries[i]);
	} else {
		assert(*config.error);
	}
	free(text);
}
