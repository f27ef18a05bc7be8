# SPDX-License-Identifier: GPL-2.0
O ?= ../../build/peer
CFLAGS ?= -O2 -g -Wall -Wextra -Wno-unused-parameter

sources := $(wildcard *.c)

$(O)/o2ib-peer: $(sources) $(wildcard *.h)
	@mkdir -p $(O)
	$(CC) -D_GNU_SOURCE $(CFLAGS) -o $@ $(sources) -lrdmacm -libverbs
