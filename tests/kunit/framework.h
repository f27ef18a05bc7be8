/* SPDX-License-Identifier: GPL-2.0 */
/* KUnit, with what that of Enterprise Linux 8 lacks. */
#ifndef O2IB_KUNIT_FRAMEWORK_H
#define O2IB_KUNIT_FRAMEWORK_H

#include <kunit/resource.h>
#include <kunit/test.h>

#ifndef KUNIT_CASE_SLOW
#define KUNIT_CASE_SLOW KUNIT_CASE
#endif

#ifndef KUNIT_EXPECT_MEMEQ
#define KUNIT_EXPECT_MEMEQ(test, left, right, size) \
	KUNIT_EXPECT_EQ(test, memcmp(left, right, size), 0)
#endif

#endif
