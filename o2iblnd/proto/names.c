// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "proto/names.h"

static const char *const net_types[] = {
	[2] = "tcp",
	[O2IB_NET_TYPE_O2IB] = "o2ib",
	[O2IB_NET_TYPE_LO] = "lo",
};

struct o2ib_name o2ib_net_name(u32 net)
{
	unsigned int type = net >> 16, number = net & 0xffff;
	struct o2ib_name name;

	if (type >= ARRAY_SIZE(net_types) || !net_types[type])
		snprintf(name.s, sizeof(name.s), "<%u:%u>", type, number);
	else if (number)
		snprintf(name.s, sizeof(name.s), "%s%u", net_types[type], number);
	else
		snprintf(name.s, sizeof(name.s), "%s", net_types[type]);
	return name;
}

struct o2ib_name o2ib_nid_name(u64 nid)
{
	struct o2ib_name net = o2ib_net_name(o2ib_nid_net(nid));
	struct o2ib_name name = { "0@lo" };
	u32 addr = o2ib_nid_addr(nid);

	if (nid != O2IB_NID_LO)
		snprintf(name.s, sizeof(name.s), "%u.%u.%u.%u@%.16s", addr >> 24,
			 addr >> 16 & 255, addr >> 8 & 255, addr & 255, net.s);
	return name;
}
EXPORT_SYMBOL_GPL(o2ib_nid_name);

static void skip_space(const char **at)
{
	while (isspace(**at))
		++*at;
}

/* Steps over @word, in either case, and the space before it. */
static bool skip_word(const char **at, const char *word)
{
	skip_space(at);
	if (strncasecmp(*at, word, strlen(word)))
		return false;
	*at += strlen(word);
	return true;
}

static bool at_end(const char *at)
{
	skip_space(&at);
	return !*at;
}

/* A leading zero is refused, since other tools would read it as octal. */
bool o2ib_read_number(const char **at, u32 max, u32 *value)
{
	if (!isdigit(**at) || (**at == '0' && isdigit((*at)[1])))
		return false;

	for (*value = 0; isdigit(**at); ++*at) {
		*value = *value * 10 + (**at - '0');
		if (*value > max)
			return false;
	}
	return true;
}

static const char *read_net(const char **at, u32 *net)
{
	u32 number = 0;

	if (!skip_word(at, "o2ib"))
		return "the net must be o2ib or o2ib<number>";
	if (isdigit(**at) && !o2ib_read_number(at, 0xffff, &number))
		return "the net number must be 0 to 65535, with no leading zero";
	*net = o2ib_make_net(number);
	return NULL;
}

/* in4_pton() takes leading zeros, and is not there for o2ibctl. */
static bool read_address(const char **at, u32 *addr)
{
	u32 octet, i;

	skip_space(at);
	for (*addr = 0, i = 0; i < 4; i++) {
		if (i && *(*at)++ != '.')
			return false;
		if (!o2ib_read_number(at, 255, &octet))
			return false;
		*addr = *addr << 8 | octet;
	}
	return true;
}

const char *o2ib_parse_net(const char *text, u32 *net)
{
	const char *wrong = read_net(&text, net);

	if (!wrong && !at_end(text))
		return "there is stray text after the net";
	return wrong;
}

const char *o2ib_parse_nid(const char *text, u64 *nid)
{
	const char *wrong, *lo;
	u32 addr, net;

	skip_word(&text, "12345-");
	lo = text;
	if (skip_word(&lo, "0@lo") && at_end(lo)) {
		*nid = O2IB_NID_LO;
		return NULL;
	}
	if (!read_address(&text, &addr))
		return "a NID starts with an IPv4 address, as in 192.0.2.1@o2ib";
	if (!skip_word(&text, "@"))
		return "a NID needs its net, as in 192.0.2.1@o2ib";

	wrong = o2ib_parse_net(text, &net);
	if (!wrong)
		*nid = o2ib_make_nid(net, addr);
	return wrong;
}
EXPORT_SYMBOL_GPL(o2ib_parse_nid);

/* A list of LNet's CPU partitions, as in "[0,2-3]". They mean nothing here. */
static const char *skip_cpts(const char **at)
{
	if (!skip_word(at, "["))
		return NULL;
	*at += strspn(*at, "0123456789,-/ ");
	return skip_word(at, "]") ? NULL : "a list of CPU partitions looks like [0,2-3]";
}

static const char *read_ifname(const char **at, char *ifname)
{
	size_t length;

	skip_space(at);
	length = strcspn(*at, "(),/[ \t\r\n\v\f");
	if (!length)
		return "an interface name is missing";
	if (length >= O2IB_IFNAME_SIZE)
		return "an interface name is longer than 15 characters";
	memcpy(ifname, *at, length);
	ifname[length] = '\0';
	*at += length;
	return skip_cpts(at);
}

/* One "o2ib1" or "o2ib1(eth0,eth1)", which gives an entry an interface. */
static const char *read_network(const char **at, struct o2ib_network *list,
				unsigned int room, unsigned int *count)
{
	struct o2ib_network entry = {};
	const char *wrong = read_net(at, &entry.net);
	bool named = skip_word(at, "(");

	do {
		if (!wrong && named)
			wrong = read_ifname(at, entry.ifname);
		if (wrong)
			return wrong;
		if (*count == room)
			return "there are too many interfaces";
		list[(*count)++] = entry;
	} while (named && skip_word(at, ","));

	if (named && !skip_word(at, ")"))
		return "a closing parenthesis is missing";
	return skip_cpts(at);
}

const char *o2ib_parse_networks(const char *text, struct o2ib_network *list,
				unsigned int room, unsigned int *count)
{
	const char *wrong;

	*count = 0;
	if (at_end(text))
		return NULL;

	do {
		wrong = read_network(&text, list, room, count);
		if (wrong)
			return wrong;
	} while (skip_word(&text, ","));

	return at_end(text) ? NULL : "networks must be separated by commas";
}

/* One that LNet knows, with its number, as in "tcp1". Returns its length, or 0. */
size_t o2ib_other_net_length(const char *text)
{
	static const char *const types[] = { "lo", "tcp", "gni", "gip", "kfi", "efa", "bxi3f", "ptlf" };
	size_t length;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(types); i++) {
		length = strlen(types[i]);
		if (!strncasecmp(text, types[i], length))
			return length + strspn(text + length, "0123456789");
	}
	return 0;
}

static const char *skip_other_network(const char **at)
{
	*at += o2ib_other_net_length(*at);
	if (skip_word(at, "(")) {
		*at += strcspn(*at, ")");
		if (!skip_word(at, ")"))
			return "a closing parenthesis is missing";
	}
	return skip_cpts(at);
}

/* As LNet's parameter: nets of other types are skipped, and a comma may end it. Adds to @list. */
const char *o2ib_parse_lnet_networks(const char *text, struct o2ib_network *list,
				     unsigned int room, unsigned int *count)
{
	const char *wrong = NULL;

	while (!wrong && !at_end(text)) {
		skip_space(&text);
		wrong = o2ib_other_net_length(text) ? skip_other_network(&text) :
						      read_network(&text, list, room, count);
		if (!wrong && !skip_word(&text, ",") && !at_end(text))
			wrong = "networks must be separated by commas";
	}
	return wrong;
}
