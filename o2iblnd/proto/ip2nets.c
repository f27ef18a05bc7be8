// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/string.h>

#include "proto/ip2nets.h"

#define SPACE	" \t\v\f"

static bool skip_char(const char **at, char wanted)
{
	if (**at != wanted)
		return false;
	++*at;
	return true;
}

/* "7", "1-9" or "1-9/2". These return false for bad syntax. */
static bool read_range(const char **at, u32 octet, bool *matched)
{
	u32 first, last, step = 1;

	if (!o2ib_read_number(at, 255, &first))
		return false;
	last = first;
	if (skip_char(at, '-') &&
	    (!o2ib_read_number(at, 255, &last) ||
	     (skip_char(at, '/') && !o2ib_read_number(at, 255, &step))))
		return false;
	if (last < first || !step)
		return false;
	*matched |= octet >= first && octet <= last && (octet - first) % step == 0;
	return true;
}

/* "*", "7", or ranges between brackets. */
static bool read_octet(const char **at, u32 octet, bool *matched)
{
	u32 number;

	*matched = skip_char(at, '*');
	if (*matched)
		return true;
	if (!skip_char(at, '[')) {
		if (!o2ib_read_number(at, 255, &number))
			return false;
		*matched = number == octet;
		return true;
	}
	do {
		if (!read_range(at, octet, matched))
			return false;
	} while (skip_char(at, ','));
	return skip_char(at, ']');
}

static bool read_pattern(const char *at, u32 address, bool *matched)
{
	bool octet_matched;
	int shift;

	*matched = true;
	for (shift = 24; shift >= 0; shift -= 8) {
		if (!read_octet(&at, address >> shift & 255, &octet_matched) ||
		    (shift && !skip_char(&at, '.')))
			return false;
		*matched &= octet_matched;
	}
	return !*at;
}

/* Sets @matched if any of the addresses fits, and otherwise leaves it as it is. */
const char *o2ib_match_pattern(const char *pattern, struct o2ib_addresses addresses,
			       bool *matched)
{
	unsigned int i;
	bool fits;

	if (!read_pattern(pattern, 0, &fits))
		return "an address pattern looks like 10.0.[1-9/2,20].*";
	for (i = 0; i < addresses.count; i++)
		*matched |= read_pattern(pattern, addresses.list[i], &fits) && fits;
	return NULL;
}

static bool is_listed(const struct o2ib_network *network, const struct o2ib_network *list,
		      unsigned int count)
{
	while (count--)
		if (list[count].net == network->net && !strcmp(list[count].ifname, network->ifname))
			return true;
	return false;
}

/* A rule that does not apply is read too, so that every node finds its mistakes. */
static const char *read_rule(char *rule, struct o2ib_addresses addresses,
			     struct o2ib_network *list, unsigned int room, unsigned int *count)
{
	unsigned int i = *count, end = *count, patterns = 0;
	const char *wrong, *word;
	bool matched = false;

	wrong = o2ib_parse_lnet_networks(strsep(&rule, SPACE), list, room, &end);
	while (!wrong && (word = strsep(&rule, SPACE))) {
		if (*word) {
			wrong = o2ib_match_pattern(word, addresses, &matched);
			patterns++;
		}
	}
	if (wrong || !patterns)
		return wrong ?: "a rule needs an address pattern after its nets";
	for (; matched && i < end; i++) {
		if (!*list[i].ifname)
			snprintf(list[i].ifname, O2IB_IFNAME_SIZE, "%s", addresses.default_ifname);
		if (!is_listed(&list[i], list, *count))
			list[(*count)++] = list[i];
	}
	return NULL;
}

/* Cuts @rules up. A comment ends with its rule. */
const char *o2ib_parse_ip2nets(char *rules, struct o2ib_addresses addresses,
			       struct o2ib_network *list, unsigned int room, unsigned int *count)
{
	const char *wrong = NULL;
	char *rule;

	*count = 0;
	while (!wrong && (rule = strsep(&rules, ";\r\n"))) {
		rule += strspn(rule, SPACE);
		rule[strcspn(rule, "#")] = '\0';
		if (*rule)
			wrong = read_rule(rule, addresses, list, room, count);
	}
	return wrong;
}
