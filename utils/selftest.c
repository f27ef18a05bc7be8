// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "kernel.h"
#include "options.h"
#include "selftest.h"

#define PROGRESS_MS	1000

static void add_bucket(json_object *histogram, const char *line)
{
	json_object *bucket = append_object(histogram);
	char *count;

	set_real(bucket, "le_us", strtoll(line, &count, 10) / 1e3, 3);
	set_number(bucket, "count", strtoll(count, NULL, 10));
}

static json_object *read_state(int fd)
{
	static char text[1 << 16];
	json_object *state = json_object_new_object();
	json_object *histogram = set_array(state, "histogram");
	ssize_t length = pread(fd, text, sizeof(text) - 1, 0);
	char *rest = text, *line, *key;

	if (length <= 0)
		finish(fail(EXIT_FAILED, "cannot read the run's state: %s", strerror(errno)));
	text[length] = '\0';
	while ((line = strsep(&rest, "\n"))) {
		key = strsep(&line, " ");
		if (line && !strcmp(key, "bucket"))
			add_bucket(histogram, line);
		else if (line)
			json_object_object_add(state, key, typed_value(key, line));
	}
	return state;
}

static double per_second(json_object *state, const char *key)
{
	long long ns = get_number(state, "elapsed_ns");

	return ns ? get_number(state, key) * 1e9 / ns : 0;
}

static void show_progress(json_object *state)
{
	fprintf(stderr, "\r\033[K%.0f s: %lld messages, %.0f a second, %.2f MiB/s, %lld failed",
		get_number(state, "elapsed_ns") / 1e9, get_number(state, "messages"),
		per_second(state, "messages"), per_second(state, "bytes") / (1 << 20),
		get_number(state, "failed"));
}

static json_object *await_end(int fd)
{
	struct pollfd done = { .fd = fd, .events = POLLIN };
	bool live = isatty(STDERR_FILENO);
	json_object *state;

	while (poll(&done, 1, PROGRESS_MS) <= 0) {
		if (interrupted && write(fd, "stop", strlen("stop")) < 0)
			break;
		if (live) {
			state = read_state(fd);
			show_progress(state);
			json_object_put(state);
		}
	}
	if (live)
		fputs("\r\033[K", stderr);
	return read_state(fd);
}

static void describe(json_object *state, json_object *result)
{
	static const char *const counts[] = { "messages", "bytes", "failed", "sessions" };
	static const char *const times[] = { "min", "mean", "p50", "p90", "p99", "p999", "max" };
	json_object *latency;
	char key[16];

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		set_number(result, counts[i], get_number(state, counts[i]));
	set_number(result, "wrong",
		   get_number(state, "wrong") + get_number(state, "remote_wrong"));
	set_number(result, "remote_wrong", get_number(state, "remote_wrong"));
	set_real(result, "seconds", get_number(state, "elapsed_ns") / 1e9, 6);
	set_real(result, "msgs_per_s", per_second(state, "messages"), 2);
	set_real(result, "mib_per_s", per_second(state, "bytes") / (1 << 20), 4);

	latency = set_object(result, "latency_us");
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		snprintf(key, sizeof(key), "%s_ns", times[i]);
		set_real(latency, times[i], get_number(state, key) / 1e3, 3);
	}
	json_object_object_add(result, "histogram", json_object_get(get(state, "histogram")));
	if (get_number(state, "failed")) {
		set_text(result, "error", get_text(state, "cause"));
		set_number(result, "errno", get_number(state, "errno"));
		set_text(result, "blame", get_text(state, "blame"));
	}
}

/* Fails only if the run cannot start; how it went is in @result. */
int selftest_run(const char *plan, json_object *result)
{
	json_object *state;
	int fd, code = open_device("o2iblnd_selftest", &fd);

	if (code)
		return code;
	if (write(fd, plan, strlen(plan)) < 0) {
		code = fail(EXIT_FAILED, "o2iblnd_selftest refused the run: %s", strerror(errno));
	} else {
		state = await_end(fd);
		describe(state, result);
		json_object_put(state);
	}
	close(fd);
	return code;
}
