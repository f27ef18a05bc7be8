# SPDX-License-Identifier: GPL-2.0
# check: a short run from a fixed seed. fuzz: DURATION seconds of each fuzzer.
O ?= ../../build/fuzz
CLANG ?= clang
DURATION ?= 300
top := ../..

# Each fuzzer is a file here, and is linked with the sources that it names.
FUZZERS ?= wire pack handshake credits replay ping names control plan text import
wire := o2iblnd/proto/wire o2iblnd/proto/reason tests/peer/message
pack := o2iblnd/proto/extensions o2iblnd/proto/wire
handshake := o2iblnd/proto/handshake o2iblnd/proto/wire o2iblnd/proto/reason
credits := o2iblnd/proto/credits
replay := o2iblnd/proto/replay o2iblnd/proto/reason $(credits)
ping := o2iblnd/proto/ping
names := o2iblnd/proto/names o2iblnd/proto/ip2nets
control := o2iblnd/control/parse o2iblnd/proto/tunables $(names)
plan := o2iblnd/selftest/plan $(names)
text := utils/text
import := utils/config utils/document utils/text o2iblnd/proto/tunables $(names)
import_libraries := -lyaml

stand_ins := $(addprefix $(O)/include/,compat.h \
	$(patsubst %,linux/%.h,bits bvec ctype export kernel string uio))
flags := -g -O1 -Wall -D_GNU_SOURCE -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all -funsigned-char -include kernel.h \
	-I$(O)/include -I$(top)/include -I$(top)/o2iblnd -I$(top)/utils

.PHONY: all check fuzz
.SECONDARY:
.SECONDEXPANSION:

all: $(FUZZERS:%=$(O)/%)

check: all
	@./run.sh check $(O) $(FUZZERS)

fuzz: all
	@./run.sh $(DURATION) $(O) $(FUZZERS)

$(stand_ins):
	@mkdir -p $(@D) && touch $@

$(O)/%.o: $(top)/%.c Makefile | $(stand_ins)
	@mkdir -p $(@D)
	@$(CLANG) $(flags) -MMD -MP -c -o $@ $<

objects = $(addprefix $(O)/,$(addsuffix .o,tests/fuzz/fuzz tests/fuzz/$1 $($1)))
$(FUZZERS:%=$(O)/%): $(O)/%: $$(call objects,$$*)
	@$(CLANG) $(flags) -o $@ $^ $($*_libraries)

-include $(wildcard $(O)/*/*.d $(O)/*/*/*.d)
