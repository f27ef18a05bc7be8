# SPDX-License-Identifier: GPL-2.0
O ?= ../build/utils
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

libraries := json-c yaml-0.1
shared := ../o2iblnd/proto/names.c ../o2iblnd/control/tunables.c
objects := $(patsubst %.c,$(O)/%.o,$(notdir $(wildcard *.c) $(shared)))
flags := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter \
	-Wno-missing-field-initializers -Ishim -I../include -I../o2iblnd \
	-DO2IB_VERSION_STRING='"$(shell cat ../VERSION)"' \
	$(shell $(PKG_CONFIG) --cflags $(libraries))
vpath %.c $(dir $(shared))

$(O)/o2ibctl: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(libraries))

$(O)/%.o: %.c Makefile ../VERSION
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

.PHONY: install
install: $(O)/o2ibctl
	install -D $< $(DESTDIR)$(PREFIX)/sbin/o2ibctl
	install -D -m 644 o2ibctl.8 $(DESTDIR)$(PREFIX)/share/man/man8/o2ibctl.8
	install -D -m 644 o2ibctl.bash \
		$(DESTDIR)$(PREFIX)/share/bash-completion/completions/o2ibctl
	install -D -m 644 o2iblnd.service \
		$(DESTDIR)$(PREFIX)/lib/systemd/system/o2iblnd.service

-include $(objects:.o=.d)
