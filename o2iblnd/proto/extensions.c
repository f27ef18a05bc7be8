// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "proto/extensions.h"

static u8 extension_for(u8 type)
{
	if (type == O2IB_GET_SHORT || type == O2IB_GET_DATA)
		return O2IB_EXT_LARGE;
	return o2ib_is_session_message(type) || type == O2IB_WITHDRAW ? O2IB_EXT_REPLAY : 0;
}

/* Decodes the next message. It was the last if nothing is left. */
enum o2ib_reason o2ib_unpack(struct o2ib_pack *pack, struct o2ib_msg *msg)
{
	enum o2ib_reason reason = o2ib_decode(pack->at, pack->left, msg);
	u32 step = pack->left;

	if (pack->left > o2ib_max_send(pack->extensions))
		return O2IB_BAD_LENGTH;
	if (reason)
		return reason;
	if (extension_for(msg->type) & ~pack->extensions)
		return O2IB_BAD_TYPE;

	if (pack->extensions & O2IB_EXT_PACK)
		step = min_t(u32, step, DIV_ROUND_UP(msg->length, O2IB_PACK_ALIGN) *
					O2IB_PACK_ALIGN);
	pack->at += step;
	pack->left -= step;
	return O2IB_OK;
}

const char *o2ib_extension_names(u8 extensions)
{
	static const char *const names[][8] = {
		{ "none", "pack", "large", "pack large", "invalidate",
		  "pack invalidate", "large invalidate", "pack large invalidate" },
		{ "replay", "pack replay", "large replay", "pack large replay",
		  "invalidate replay", "pack invalidate replay", "large invalidate replay",
		  "pack large invalidate replay" },
	};

	return names[!!(extensions & O2IB_EXT_REPLAY)][extensions % ARRAY_SIZE(names[0])];
}
