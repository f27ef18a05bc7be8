/* SPDX-License-Identifier: GPL-2.0 */
/* Read and write unaligned fields one after another. */
#ifndef O2IB_PROTO_CURSOR_H
#define O2IB_PROTO_CURSOR_H

#include <linux/string.h>
#include <linux/types.h>

#include "compat.h"

/* Reading past the end yields zeros and sets @overrun, to be tested once. */
struct o2ib_reader {
	const u8 *at;
	size_t left;
	bool big_endian;
	bool overrun;
};

static inline const void *take(struct o2ib_reader *in, size_t size)
{
	const u8 *at = in->at;

	if (size > in->left) {
		in->overrun = true;
		in->left = 0;
		return NULL;
	}
	in->at += size;
	in->left -= size;
	return at;
}

static inline u8 take8(struct o2ib_reader *in)
{
	const u8 *at = take(in, 1);

	return at ? *at : 0;
}

static inline u16 take16(struct o2ib_reader *in)
{
	const void *at = take(in, 2);

	if (!at)
		return 0;
	return in->big_endian ? get_unaligned_be16(at) : get_unaligned_le16(at);
}

static inline u32 take32(struct o2ib_reader *in)
{
	const void *at = take(in, 4);

	if (!at)
		return 0;
	return in->big_endian ? get_unaligned_be32(at) : get_unaligned_le32(at);
}

static inline u64 take64(struct o2ib_reader *in)
{
	const void *at = take(in, 8);

	if (!at)
		return 0;
	return in->big_endian ? get_unaligned_be64(at) : get_unaligned_le64(at);
}

/* The way that @magic reads decides the byte order of all that follows. */
static inline bool take_magic(struct o2ib_reader *in, u32 magic)
{
	const void *at = take(in, 4);

	if (!at)
		return false;
	in->big_endian = get_unaligned_be32(at) == magic;
	return in->big_endian || get_unaligned_le32(at) == magic;
}

/* We always write little-endian. The caller has made room. */
static inline void emit8(u8 **out, u8 value)
{
	*(*out)++ = value;
}

static inline void emit16(u8 **out, u16 value)
{
	put_unaligned_le16(value, *out);
	*out += 2;
}

static inline void emit32(u8 **out, u32 value)
{
	put_unaligned_le32(value, *out);
	*out += 4;
}

static inline void emit64(u8 **out, u64 value)
{
	put_unaligned_le64(value, *out);
	*out += 8;
}

#endif
