/* SPDX-License-Identifier: GPL-2.0 */
/* What o2iblnd_selftest says: restated from o2iblnd/selftest/protocol.h. */
#ifndef PEER_SELFTEST_H
#define PEER_SELFTEST_H

#define SELFTEST_PORTAL	60
#define SELFTEST_MAGIC	0x3154534f

/* Match bits: kind in 63-56, run in 55-24, attempt in 23-16, slot in 15-0. */
enum kind { OPEN = 1, AUDIT, CLOSE, STATUS, DATA };
#define KIND_SHIFT	56
#define RUN_SHIFT	24

/* An OPEN's hdr_data: size in 31-0, then these. */
#define OFFSET_SHIFT	32
#define LAYOUT_SHIFT	48
#define OPEN_VERIFY	(1ULL << 56)
#define OPEN_GET	(1ULL << 57)

/* Offsets in the little-endian answer to STATUS, after its magic. */
#define STATUS_VERDICT	4
#define STATUS_MESSAGES	8
#define STATUS_WRONG	16
#define STATUS_SIZE	24

#endif
