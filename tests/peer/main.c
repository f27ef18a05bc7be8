// SPDX-License-Identifier: GPL-2.0
/* Reads a command a line, and answers each with a line. See README.md. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "peer.h"

#define NET_TYPE_O2IB	5ULL

uint64_t target_nid;

static struct {
	const char *key, *value;
	bool used;
} options[32];
static unsigned int option_count;

static char answer[2048];
/* Kept until a command reports it, since links are served between commands. */
static char failure[256];

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	printf("error ");
	vprintf(format, args);
	printf("\n");
	va_end(args);
	exit(2);
}

bool fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!*failure)
		vsnprintf(failure, sizeof(failure), format, args);
	va_end(args);
	return false;
}

void say(const char *format, ...)
{
	size_t used = strlen(answer);
	va_list args;

	va_start(args, format);
	vsnprintf(answer + used, sizeof(answer) - used, format, args);
	va_end(args);
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		die("out of memory");
	return memory;
}

uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

/* A number, an IPv4 address or a NID. */
static uint64_t parse_value(const char *text)
{
	const char *net = strstr(text, "@o2ib");
	size_t length = net ? (size_t)(net - text) : strlen(text);
	char dotted[INET_ADDRSTRLEN] = "", *end;
	struct in_addr address;
	uint64_t value;

	if (length < sizeof(dotted))
		memcpy(dotted, text, length);
	if (inet_pton(AF_INET, dotted, &address) == 1) {
		value = ntohl(address.s_addr);
		if (!net)
			return value;
		value |= NET_TYPE_O2IB << 48 | strtoull(net + 5, &end, 10) << 32;
	} else {
		value = strtoull(text, &end, 0);
	}
	if (*end || !*text)
		die("'%s' is no number, address or NID", text);
	return value;
}

/* NULL if it is absent. A bare word has the value "1". */
const char *option_text(const char *key)
{
	const char *value = NULL;

	for (unsigned int i = 0; i < option_count; i++) {
		if (!strcmp(options[i].key, key)) {
			options[i].used = true;
			value = options[i].value;
		}
	}
	return value;
}

uint64_t option(const char *key, uint64_t otherwise)
{
	const char *text = option_text(key);

	return text ? parse_value(text) : otherwise;
}

static const char *unused_option(void)
{
	for (unsigned int i = 0; i < option_count; i++)
		if (!options[i].used)
			return options[i].key;
	return NULL;
}

unsigned int options_given(void)
{
	return option_count;
}

static void split_options(void)
{
	char *word;

	for (option_count = 0; (word = strtok(NULL, " \t")); option_count++) {
		if (option_count == ARRAY_SIZE(options))
			die("too many options");
		options[option_count].key = strsep(&word, "=");
		options[option_count].value = word ? word : "1";
		options[option_count].used = false;
	}
}

static void serve_links(void)
{
	struct link *link;

	TAILQ_FOREACH(link, &links, next)
		flow_serve(link);
}

bool await_step(uint64_t deadline)
{
	uint64_t now = now_ms();

	if (now >= deadline || *failure)
		return false;
	pump(deadline - now, false);
	serve_links();
	return true;
}

static bool run_line(char *line)
{
	const char *name = strtok(line, " \t");
	const char *verb = strtok(NULL, " \t");
	bool ok;

	if (!verb)
		die("a command is: NAME VERB [KEY=VALUE...]");
	split_options();
	*answer = '\0';
	ok = run_command(name, verb);
	serve_links();
	if (ok && unused_option())
		fail("%s does not take '%s'", verb, unused_option());

	ok = ok && !*failure;
	if (ok)
		printf("ok now=%lu%s\n", now_ms(), answer);
	else
		printf("error %s\n", failure);
	fflush(stdout);
	*failure = '\0';
	return ok;
}

/* Not stdio, whose buffer poll() cannot see. NULL at the end of input. */
static char *read_line(void)
{
	static char input[4096];
	static size_t filled, consumed;
	char *end;

	filled -= consumed;
	memmove(input, input + consumed, filled);
	while (!(end = memchr(input, '\n', filled))) {
		ssize_t got;

		while (!pump(-1, true))
			serve_links();
		serve_links();
		got = read(STDIN_FILENO, input + filled, sizeof(input) - filled);
		if (got <= 0)
			return NULL;
		filled += got;
	}
	*end = '\0';
	consumed = end + 1 - input;
	return input;
}

int main(int argc, char **argv)
{
	bool all_ok = true;
	char *line;

	if (argc != 2 || !strstr(argv[1], "@o2ib"))
		die("usage: o2ib-peer TARGET-NID <SCRIPT");
	target_nid = parse_value(argv[1]);

	while ((line = read_line()))
		all_ok &= run_line(line);
	return !all_ok;
}
