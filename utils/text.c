// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

#define SPACE		" \t\r\n\v\f"
#define DIGITS		"0123456789"
#define MAX_DIGITS	12	/* so that no unit can overflow */

struct unit {
	const char *name;
	long long scale;
};

char *text_trim(char *text)
{
	size_t length;

	text += strspn(text, SPACE);
	length = strlen(text);
	while (length && strchr(SPACE, text[length - 1]))
		text[--length] = '\0';
	return text;
}

static const char *read_digits(const char **at, long long *value)
{
	size_t length = strspn(*at, DIGITS);

	if (!length)
		return "a decimal number is needed";
	if (length > 1 && **at == '0')
		return "a leading zero could mean octal: leave it out";
	if (length > MAX_DIGITS)
		return "the number is too large";
	for (*value = 0; length; length--)
		*value = *value * 10 + (*(*at)++ - '0');
	return NULL;
}

/* Returns the scale of the unit that is all the rest of the text, or 0. */
static long long read_unit(const char *at, const struct unit *unit)
{
	size_t length;

	at += strspn(at, SPACE);
	length = strcspn(at, SPACE);
	if (at[length + strspn(at + length, SPACE)])
		return 0;
	for (; unit->name; unit++)
		if (strlen(unit->name) == length && !strncasecmp(at, unit->name, length))
			return unit->scale;
	return 0;
}

const char *text_to_number(const char *text, long long *number)
{
	const char *wrong;
	bool negative;

	text += strspn(text, SPACE);
	negative = *text == '-';
	if (negative || *text == '+')
		text++;
	wrong = read_digits(&text, number);
	if (wrong)
		return wrong;
	if (text[strspn(text, SPACE)])
		return "a whole decimal number is needed";
	if (negative)
		*number = -*number;
	return NULL;
}

const char *text_to_size(const char *text, long long *bytes)
{
	static const struct unit binary[] = {
		{ "", 1 }, { "b", 1 }, { "k", 1 << 10 }, { "ki", 1 << 10 },
		{ "kib", 1 << 10 }, { "m", 1 << 20 }, { "mi", 1 << 20 },
		{ "mib", 1 << 20 }, {}
	};
	static const struct unit ambiguous[] = { { "kb", 1 }, { "mb", 1 }, {} };
	const char *wrong;

	text += strspn(text, SPACE);
	wrong = read_digits(&text, bytes);
	if (wrong)
		return wrong;
	if (read_unit(text, ambiguous))
		return "KB and MB could mean powers of 1000 or of 1024: write KiB or MiB";
	if (!read_unit(text, binary))
		return "a size is a whole number of bytes, or of K (KiB) or M (MiB)";
	*bytes *= read_unit(text, binary);
	return NULL;
}

const char *text_to_milliseconds(const char *text, long long *ms)
{
	static const struct unit units[] = {
		{ "", 1000 }, { "ms", 1 }, { "s", 1000 }, { "m", 60000 },
		{ "min", 60000 }, { "h", 3600000 }, {}
	};
	long long whole, thousandths = 0, scale;
	const char *wrong;
	int place;

	text += strspn(text, SPACE);
	wrong = read_digits(&text, &whole);
	if (wrong)
		return wrong;
	if (*text == '.')
		for (text++, place = 100; place && *text && strchr(DIGITS, *text); place /= 10)
			thousandths += (*text++ - '0') * place;

	scale = read_unit(text, units);
	if (!scale || thousandths * scale % 1000)
		return "a time is in seconds, as in 5 or 0.25, or in ms, min or h";
	*ms = whole * scale + thousandths * scale / 1000;
	return NULL;
}

/* "A..B" stands for A, 2A, 4A and so on, and then B. */
static const char *read_sweep(char *item, long long *list, unsigned int room,
			      unsigned int *count)
{
	char *dots = strstr(item, "..");
	long long size, last;
	const char *wrong;

	if (dots)
		*dots = '\0';
	wrong = text_to_size(item, &size) ?: text_to_size(dots ? dots + 2 : item, &last);
	if (wrong)
		return wrong;
	if (last < size)
		return "a sweep goes from the smaller size to the larger";

	for (; *count < room; size = size ? 2 * size : 1) {
		list[(*count)++] = size < last ? size : last;
		if (size >= last)
			return NULL;
	}
	return "the list is too long";
}

const char *text_to_sizes(const char *text, long long *list, unsigned int room,
			  unsigned int *count)
{
	char *copy = strdup(text), *rest = copy, *item;
	const char *wrong = copy ? NULL : "out of memory";

	*count = 0;
	while (!wrong && (item = strsep(&rest, ",")))
		wrong = read_sweep(item, list, room, count);
	free(copy);
	return wrong;
}

const char *text_to_ifname(const char *text, char ifname[O2IB_IFNAME_SIZE])
{
	size_t length;

	text += strspn(text, SPACE);
	length = strcspn(text, SPACE "(),/");
	if (text[length + strspn(text + length, SPACE)])
		return "an interface name has no space, comma, slash or parenthesis";
	if (!length)
		return "an interface name is missing";
	if (length >= O2IB_IFNAME_SIZE)
		return "an interface name is longer than 15 characters";
	memcpy(ifname, text, length);
	ifname[length] = '\0';
	return NULL;
}

struct o2ib_name text_of_size(long long bytes)
{
	struct o2ib_name name;

	if (bytes && bytes % (1 << 20) == 0)
		snprintf(name.s, sizeof(name.s), "%lldM", bytes >> 20);
	else if (bytes && bytes % (1 << 10) == 0)
		snprintf(name.s, sizeof(name.s), "%lldK", bytes >> 10);
	else
		snprintf(name.s, sizeof(name.s), "%lld", bytes);
	return name;
}
