// SPDX-License-Identifier: GPL-2.0
#include "fuzz.h"

uint64_t draw(struct input *input, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size && input->left; i++, input->left--)
		value |= (uint64_t)*input->at++ << 8 * i;
	return value;
}

uint8_t *rest_as_bytes(const struct input *input)
{
	return memcpy(malloc(input->left), input->at, input->left);
}

char *rest_as_text(const struct input *input)
{
	return strndup((const char *)input->at, input->left);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz(&(struct input) { data, size });
	return 0;
}
