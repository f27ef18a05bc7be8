# SPDX-License-Identifier: GPL-2.0
O ?= ../build/utils
PREFIX ?= /usr/local
prefix ?= $(PREFIX)
sbindir ?= $(prefix)/sbin
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

libraries := json-c yaml-0.1
shared := $(addprefix ../o2iblnd/proto/,ip2nets.c names.c tunables.c)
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

program := $(DESTDIR)$(sbindir)/o2ibctl
manual := $(DESTDIR)$(prefix)/share/man/man8/o2ibctl.8
completion := $(DESTDIR)$(prefix)/share/bash-completion/completions/o2ibctl
unit := $(DESTDIR)$(prefix)/lib/systemd/system/o2iblnd.service

.PHONY: install uninstall
install: $(O)/o2ibctl
	install -D $< $(program)
	install -D -m 644 o2ibctl.8 $(manual)
	install -D -m 644 o2ibctl.bash $(completion)
	install -D -m 644 o2iblnd.service $(unit)

uninstall:
	rm -f $(program) $(manual) $(completion) $(unit)

# An old dependency file may name a shared source that has since moved.
../o2iblnd/%.c: ;
-include $(objects:.o=.d)
