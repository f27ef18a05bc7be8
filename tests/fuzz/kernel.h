/* SPDX-License-Identifier: GPL-2.0 */
/*
 * As much of the kernel as the fuzzed sources use. It is force-included, and
 * the Makefile supplies empty files for the headers that it stands in for.
 */
#ifndef FUZZ_KERNEL_H
#define FUZZ_KERNEL_H

#include <assert.h>
#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <linux/types.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define u8	__u8
#define u16	__u16
#define u32	__u32
#define u64	__u64
#define s8	__s8
#define s32	__s32
#define s64	__s64

#define __packed		__attribute((__packed__))
#define __printf(a, b)		__attribute((__format__(printf, a, b)))
#define EXPORT_SYMBOL_GPL(...)
#define U32_MAX			UINT_MAX
#define BIT(n)			(1UL << (n))
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define DIV_ROUND_UP(n, d)	(((n) + (d) - 1) / (d))
#define min(a, b)		((a) < (b) ? (a) : (b))
#define max(a, b)		((a) > (b) ? (a) : (b))
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define clamp_t(type, value, low, high) \
	min_t(type, max((type)(value), (type)(low)), high)
#define rol32(word, bits)	__builtin_rotateleft32(word, bits)
#define le32_to_cpu(value)	le32toh(value)
#define le64_to_cpu(value)	le64toh(value)

#undef static_assert
#define static_assert(condition) _Static_assert(condition, #condition)

#define UNALIGNED(order, bits)						\
static inline u##bits get_unaligned_##order##bits(const void *at)	\
{									\
	u##bits value;							\
									\
	memcpy(&value, at, sizeof(value));				\
	return order##bits##toh(value);					\
}									\
static inline void put_unaligned_##order##bits(u##bits value, void *at)	\
{									\
	value = hto##order##bits(value);				\
	memcpy(at, &value, sizeof(value));				\
}

UNALIGNED(le, 16)
UNALIGNED(le, 32)
UNALIGNED(le, 64)
UNALIGNED(be, 16)
UNALIGNED(be, 32)
UNALIGNED(be, 64)

struct iov_iter {
	size_t count;
};

static inline int match_string(const char *const *words, size_t count,
			       const char *text)
{
	for (size_t i = 0; i < count && words[i]; i++)
		if (!strcmp(words[i], text))
			return i;
	return -EINVAL;
}

static inline char *strim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace(text[length - 1]))
		text[--length] = '\0';
	while (isspace(*text))
		text++;
	return text;
}

static inline int kstrtoll(const char *text, unsigned int base, long long *value)
{
	char *end;

	if (!isdigit(text[*text == '+' || *text == '-']))
		return -EINVAL;
	errno = 0;
	*value = strtoll(text, &end, base);
	return end[*end == '\n'] ? -EINVAL : -errno;
}

static inline int kstrtou32(const char *text, unsigned int base, u32 *value)
{
	long long wide;
	int error = *text == '-' ? -EINVAL : kstrtoll(text, base, &wide);

	if (error || wide > U32_MAX)
		return error ?: -ERANGE;
	*value = wide;
	return 0;
}

#endif
