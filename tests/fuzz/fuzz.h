/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct input {
	const uint8_t *at;
	size_t left;
};

/* Each fuzzer's own: what must hold for any input. */
void fuzz(struct input *input);

/* A number of @size bytes, which are zeros once the input is used up. */
uint64_t draw(struct input *input, size_t size);

/* What is left, in an allocation with no slack for an overrun to hide in. */
uint8_t *rest_as_bytes(const struct input *input);
char *rest_as_text(const struct input *input);

#endif
