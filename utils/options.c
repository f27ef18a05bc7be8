// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <getopt.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "options.h"

#define MAX_MILLISECONDS	(30 * 24 * 3600 * 1000LL)
#define FLAG(name)		{ name, no_argument }
#define VALUE(name)		{ name, required_argument }

static const struct option known[] = {
	/* Every command takes the first four. */
	FLAG("help"), FLAG("version"), FLAG("json"), FLAG("yaml"),
	FLAG("dry-run"), FLAG("failed"), FLAG("histogram"), FLAG("keep-going"), FLAG("local"),
	FLAG("miss"), FLAG("no-full-reply"), FLAG("values"), FLAG("verbose"), FLAG("verify"),
	FLAG("wait"),
	VALUE("concurrency"), VALUE("conns-per-peer"), VALUE("count"),
	VALUE("deadline"), VALUE("delay"), VALUE("duration"), VALUE("every"), VALUE("if"),
	VALUE("interval"), VALUE("layout"), VALUE("net"), VALUE("offset"),
	VALUE("peer-credits"), VALUE("peer-credits-hiw"), VALUE("remote-layout"),
	VALUE("remote-offset"), VALUE("remote-size"), VALUE("size"),
	VALUE("source"), VALUE("timeout"), VALUE("tos"),
	{}
};

#define COMMON_OPTIONS	4

static const char *given[ARRAY_SIZE(known)];

char **operands;
int operand_count;
sig_atomic_t interrupted;

void finish(int code)
{
	int printed = print_document(report, format);

	json_object_put(report);
	if (fflush(stdout) || ferror(stdout)) {
		notice("cannot write the output: %s", strerror(errno));
		printed = EXIT_FAILED;
	}
	exit(code ?: printed);
}

void usage_error(const char *template, ...)
{
	char words[512];
	va_list args;

	va_start(args, template);
	vsnprintf(words, sizeof(words), template, args);
	va_end(args);
	finish(fail(EXIT_USAGE, "%s", words));
}

static size_t index_of(const char *name)
{
	size_t i;

	for (i = 0; known[i].name && strcmp(known[i].name, name); i++)
		;
	return i;
}

const char *option(const char *name)
{
	return given[index_of(name)];
}

void options_read(int argc, char **argv)
{
	const char *unknown = NULL, *bare = NULL, *twice = NULL;
	int letter, index;

	while ((letter = getopt_long(argc, argv, ":hnv", known, &index)) != -1) {
		if (letter == '?' || letter == ':') {
			*(letter == '?' ? &unknown : &bare) = argv[optind - 1];
			continue;
		}
		if (letter)
			index = index_of(letter == 'h' ? "help" :
					 letter == 'n' ? "values" : "verbose");
		if (given[index] && optarg && strcmp(given[index], optarg))
			twice = known[index].name;
		given[index] = optarg ?: "";
	}
	operands = argv + optind;
	operand_count = argc - optind;
	format = option("json") ? FORMAT_JSON : option("yaml") ? FORMAT_YAML : FORMAT_TABLE;

	if (unknown)
		usage_error("unknown option '%s'; try o2ibctl --help", unknown);
	if (bare)
		usage_error("%s needs a value", bare);
	if (twice)
		usage_error("--%s is given twice, with different values", twice);
	if (option("json") && option("yaml"))
		usage_error("choose one of --json and --yaml");
}

/* A command takes the options that its usage line shows. */
void options_allow(const char *command, const char *usage)
{
	char spaced[32], closed[32];

	for (size_t i = COMMON_OPTIONS; known[i].name; i++) {
		snprintf(spaced, sizeof(spaced), "--%s ", known[i].name);
		snprintf(closed, sizeof(closed), "--%s]", known[i].name);
		if (given[i] && !strstr(usage, spaced) && !strstr(usage, closed))
			usage_error("%s does not take --%s", command, known[i].name);
	}
}

static void check_option(const char *name, const char *wrong)
{
	if (wrong)
		usage_error("--%s '%s': %s", name, option(name), wrong);
}

long long option_number(const char *name, long long min, long long max,
			long long otherwise)
{
	long long number;

	if (!option(name))
		return otherwise;
	check_option(name, text_to_number(option(name), &number));
	if (number < min || number > max)
		usage_error("--%s %lld: the range is %lld to %lld", name, number, min, max);
	return number;
}

long long option_milliseconds(const char *name, long long otherwise)
{
	long long ms;

	if (!option(name))
		return otherwise;
	check_option(name, text_to_milliseconds(option(name), &ms));
	if (ms < 1 || ms > MAX_MILLISECONDS)
		check_option(name, "the range is 1 ms to 30 days");
	return ms;
}

unsigned int option_sizes(const char *name, const char *otherwise, long long max,
			  long long *list, unsigned int room)
{
	unsigned int count;

	check_option(name, text_to_sizes(option(name) ?: otherwise, list, room, &count));
	for (unsigned int i = 0; i < count; i++)
		if (list[i] > max)
			usage_error("--%s %lld: the range is 0 to %lld", name, list[i], max);
	return count;
}

/* Returns @word in its clean form, if it is among @choices, as in "a|b|c". */
struct o2ib_name choose(const char *what, const char *word, const char *choices)
{
	char *rest = strdupa(choices), *choice;
	struct o2ib_name name;

	word = text_trim(strdupa(word));
	while ((choice = strsep(&rest, "|")) && strcasecmp(choice, word))
		;
	if (!choice)
		usage_error("%s '%s' is not one of %s", what, word, choices);
	snprintf(name.s, sizeof(name.s), "%s", choice);
	return name;
}

u64 operand_nid(int index)
{
	const char *wrong;
	u64 nid;

	wrong = o2ib_parse_nid(operands[index], &nid);
	if (wrong)
		usage_error("'%s': %s", operands[index], wrong);
	return nid;
}

/* 0 if it was not given. */
u64 option_nid(const char *name)
{
	u64 nid = 0;

	if (option(name))
		check_option(name, o2ib_parse_nid(option(name), &nid));
	return nid;
}

bool operand_is_all(int index)
{
	return !strcasecmp(text_trim(operands[index]), "all");
}

struct o2ib_name operand_nid_or_all(int index)
{
	return operand_is_all(index) ? (struct o2ib_name) { "all" } :
				       o2ib_nid_name(operand_nid(index));
}

static void note_interrupt(int signal)
{
	interrupted = 1;
}

void catch_interrupts(void)
{
	const struct sigaction action = { .sa_handler = note_interrupt };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

void pause_for(long long ms)
{
	if (!interrupted)
		poll(NULL, 0, ms < INT_MAX ? ms : INT_MAX);
}

double now_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}
