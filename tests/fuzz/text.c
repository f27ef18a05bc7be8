// SPDX-License-Identifier: GPL-2.0
/* What o2ibctl's parsers of values accept, they read back once it is printed. */
#include "fuzz.h"
#include <text.h>

static void check_size(long long size)
{
	long long again;

	assert(size >= 0);
	/* Printing can need more digits than may be typed. */
	assert(text_to_size(text_of_size(size).s, &again) ? size >= 1000000000000 :
							    again == size);
}

static void check_sizes(const char *text)
{
	long long list[8];
	unsigned int count;

	if (text_to_sizes(text, list, ARRAY_SIZE(list), &count))
		return;
	assert(count && count <= ARRAY_SIZE(list));
	while (count--)
		check_size(list[count]);
}

void fuzz(struct input *input)
{
	char *text = rest_as_text(input), ifname[O2IB_IFNAME_SIZE];
	long long value;

	if (!text_to_number(text, &value))
		assert(value == strtoll(text, NULL, 10));
	if (!text_to_size(text, &value))
		check_size(value);
	if (!text_to_milliseconds(text, &value))
		assert(value >= 0);
	check_sizes(text);
	if (!text_to_ifname(text, ifname))
		assert(!strcmp(ifname, text_trim(text)) && !strpbrk(ifname, " (),/"));
	free(text);
}
