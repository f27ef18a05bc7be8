// SPDX-License-Identifier: GPL-2.0
#include "framework.h"
#include "proto/names.h"

static void good_nids(struct kunit *test)
{
	static const struct {
		const char *typed, *printed;
		u64 nid;
	} cases[] = {
		{ "10.0.0.1@o2ib3", "10.0.0.1@o2ib3", 0x000500030a000001 },
		{ "192.0.2.1@o2ib0", "192.0.2.1@o2ib", 0x00050000c0000201 },
		{ " 12345-192.0.2.1 @ O2IB\r\n", "192.0.2.1@o2ib", 0x00050000c0000201 },
		{ "255.255.255.255@o2ib65535", "255.255.255.255@o2ib65535",
		  0x0005ffffffffffff },
		{ "0@lo\n", "0@lo", 0x0009000000000000 },
	};
	u64 nid;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		KUNIT_EXPECT_NULL(test, o2ib_parse_nid(cases[i].typed, &nid));
		KUNIT_EXPECT_EQ(test, nid, cases[i].nid);
		KUNIT_EXPECT_EQ(test, strcmp(o2ib_nid_name(nid).s, cases[i].printed), 0);
	}
	KUNIT_EXPECT_EQ(test, strcmp(o2ib_nid_name(0x00020001c0000201).s,
				     "192.0.2.1@tcp1"), 0);
	KUNIT_EXPECT_EQ(test, strcmp(o2ib_net_name(0x00630002).s, "<99:2>"), 0);
}

static void bad_nids(struct kunit *test)
{
	static const char *const cases[] = {
		"", "@o2ib", "192.0.2.1", "192.0.2@o2ib", "192.0.2.1.1@o2ib",
		"192.0.2.256@o2ib", "192.0.02.1@o2ib", "192.0.2.-1@o2ib",
		"192.0.2.1@tcp", "192.0.2.1@o2ib65536", "192.0.2.1@o2ib01",
		"192.0.2.1@o2ib99999999999", "192.0.2.1@o2ib 1", "192.0.2.1@o2ibx",
		"0@lo1", "1-192.0.2.1@o2ib", "192.0.2.",
	};
	u64 nid = 1;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++)
		KUNIT_EXPECT_NOT_NULL_MSG(test, o2ib_parse_nid(cases[i], &nid),
					  "%s", cases[i]);
	KUNIT_EXPECT_EQ(test, nid, 1);
}

static void networks(struct kunit *test)
{
	static const char *const bad[] = {
		"o2ib(", "o2ib()", "o2ib(eth0", "o2ib(eth0,)", "tcp(eth0)", "o2ib,",
		"o2ib(eth0) o2ib1(eth1)", "o2ib(0123456789abcdef)", "o2ib(a b)",
		"o2ib(eth0)[a]", "o2ib(eth0[0)", "o2ib(a,b,c,d,e)", "o2ib(a/b)",
	};
	struct o2ib_network list[4];
	unsigned int count;
	int i;

	KUNIT_EXPECT_NULL(test, o2ib_parse_networks("\t\n", list, 4, &count));
	KUNIT_EXPECT_EQ(test, count, 0);

	KUNIT_ASSERT_NULL(test, o2ib_parse_networks("o2ib0(eth0), O2IB7 ( ib0:1 , ib1.8 ),o2ib2\n",
						    list, 4, &count));
	KUNIT_ASSERT_EQ(test, count, 4);
	KUNIT_EXPECT_EQ(test, list[0].net, 0x50000);
	KUNIT_EXPECT_STREQ(test, list[0].ifname, "eth0");
	KUNIT_EXPECT_STREQ(test, list[1].ifname, "ib0:1");
	KUNIT_EXPECT_EQ(test, list[2].net, 0x50007);
	KUNIT_EXPECT_STREQ(test, list[2].ifname, "ib1.8");
	KUNIT_EXPECT_EQ(test, list[3].net, 0x50002);
	KUNIT_EXPECT_STREQ(test, list[3].ifname, "");

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_NOT_NULL_MSG(test, o2ib_parse_networks(bad[i], list, 4, &count),
					  "%s", bad[i]);
}

static struct kunit_case names_cases[] = {
	KUNIT_CASE(good_nids),
	KUNIT_CASE(bad_nids),
	KUNIT_CASE(networks),
	{}
};

static struct kunit_suite names_suite = {
	.name = "o2iblnd_names",
	.test_cases = names_cases,
};

kunit_test_suite(names_suite);
