// SPDX-License-Identifier: GPL-2.0
/* What the parsers accept has a name that they read back as the same. */
#include "fuzz.h"
#include "proto/ip2nets.h"

static void check_net(u32 net)
{
	u32 again;

	assert(net >> 16 == O2IB_NET_TYPE_O2IB);
	assert(!o2ib_parse_net(o2ib_net_name(net).s, &again) && again == net);
}

/* A NID of another net type has a name too, but is not ours to parse. */
static void check_nid(u64 nid)
{
	bool ours = nid >> 48 == O2IB_NET_TYPE_O2IB || nid == O2IB_NID_LO;
	u64 again;

	assert(!o2ib_parse_nid(o2ib_nid_name(nid).s, &again) == ours);
	assert(!ours || again == nid);
}

static void check_networks(const char *text)
{
	struct o2ib_network list[4], again;
	unsigned int count, one;
	char line[64];

	if (o2ib_parse_networks(text, list, ARRAY_SIZE(list), &count))
		return;
	assert(count <= ARRAY_SIZE(list));
	for (unsigned int i = 0; i < count; i++) {
		check_net(list[i].net);
		assert(strnlen(list[i].ifname, O2IB_IFNAME_SIZE) < O2IB_IFNAME_SIZE);
		assert(!strchr(list[i].ifname, '/'));
		snprintf(line, sizeof(line), *list[i].ifname ? "%s(%s)" : "%s%s",
			 o2ib_net_name(list[i].net).s, list[i].ifname);
		assert(!o2ib_parse_networks(line, &again, 1, &one) && one == 1);
		assert(again.net == list[i].net && !strcmp(again.ifname, list[i].ifname));
	}
}

static void check_ip2nets(char *text)
{
	static const u32 addresses[] = { 0xc0000201, 0 };
	struct o2ib_network list[4];
	unsigned int count;

	if (o2ib_parse_ip2nets(text, (struct o2ib_addresses) { addresses, 2, "ib0" }, list, 4, &count))
		return;
	assert(count <= ARRAY_SIZE(list));
	for (unsigned int i = 0; i < count; i++)
		check_net(list[i].net);
}

void fuzz(struct input *input)
{
	char *text = rest_as_text(input);
	u64 nid;
	u32 net;

	if (!o2ib_parse_nid(text, &nid))
		check_nid(nid);
	if (!o2ib_parse_net(text, &net))
		check_net(net);
	check_networks(text);
	check_ip2nets(text);
	check_nid(draw(input, 8));
	free(text);
}
