# SPDX-License-Identifier: GPL-2.0
define HELP
make             the modules and o2ibctl
make modules     only the modules, in the directory that "make builddir" prints
make utils       only o2ibctl, in build/utils
make dkms        install, and have DKMS build the modules for every kernel
make install     install, with modules for one kernel; takes DESTDIR= and prefix=
make uninstall   undo either of those
make dist        a tarball that needs no autoconf, in build/packages
make deb, rpm    o2iblnd-dkms and o2iblnd-utils, in build/packages
make kmod        an rpm of the modules for one kernel; takes SIGN_KEY= and SIGN_CERT=
make demo        boot two guests and move verified data between them
make check       lint, unit tests and integration tests (one test: tests/run NAME)
make faults      the slower tests of faults, races and misbehaving peers; make check
                 runs a quarter of them, picked by the commit or by SHARE=1..4|none
make adapters    the data path, under the limits of each real adapter
make lint        checkpatch, shellcheck, sparse and W=1
make interop     tests against Lustre; needs LUSTRE=DIR
make matrix      other kernels, arm64, clang and a second RDMA stack; takes lists of
                 built kernels, TREES=, and of vendors' stacks, STACKS=
make bench       speed and memory beside bare verbs and, with LUSTRE=DIR, ko2iblnd
make packages    install, boot, upgrade and remove in a fresh Debian; needs root
make soak        random faults under traffic; takes SEED= and DURATION= (seconds)
make fuzz        a long run of the fuzzers
make coverage    line coverage of the module
make clean       remove what was built (distclean: also what configure wrote)

KDIR=DIR         the kernel to build for (default: the running one)
KERNEL=NAME      or a cached guest kernel: 6.1, 6.12 or debug
LUSTRE=DIR       also build the LNet driver, against this Lustre
LUSTRE=yes       or against the one that is installed for the kernel
TESTS=1          also build the example, the KUnit module and the scripted peer
VARIANT=NAME     a separate build directory, for use with the next three
MODULE_CFLAGS=   more compiler flags for the modules
CONFIGURE_FLAGS= more arguments for configure
GCOV=y           instrument the modules for gcov
endef

# What an earlier ./configure in this directory chose.
-include config.mk

ifdef KERNEL
KDIR := $(shell scripts/kernel.sh $(KERNEL))/build
endif
KDIR ?= $(or $(O2IB_KDIR),/lib/modules/$(shell uname -r)/build)
LUSTRE ?= $(O2IB_LUSTRE)
CONFIGURE_FLAGS ?= $(O2IB_CONFIGURE_ARGS)

# Two trees can have one release name, so their paths go into the name too.
release := $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h 2>/dev/null)
lustre := $(if $(filter yes,$(LUSTRE)),yes,$(abspath $(LUSTRE)))
trees := $(shell echo $(realpath $(KDIR)) $(or $(realpath $(lustre)),$(lustre)) | sha256sum | cut -c1-6)
BUILD ?= build/$(or $(release),unknown)-$(trees)$(VARIANT:%=-%)

configure_args := --with-kernel=$(abspath $(KDIR)) \
	$(addprefix --with-lustre=,$(lustre)) $(CONFIGURE_FLAGS)
module_sources := $(wildcard Kbuild include o2iblnd examples \
	$(addprefix tests/,adapter gpu kunit pressure))
# Without a redirection, EL 8's make runs no shell, and so has no "command".
no_btf := $(if $(shell command -v pahole 2>/dev/null),,CONFIG_DEBUG_INFO_BTF_MODULES=)
programs := $(patsubst %/Makefile,%,$(wildcard utils/Makefile $(if $(TESTS),tests/peer/Makefile)))

MAKEFLAGS += --no-print-directory
# Kbuild has its own meaning for some of our variables' names.
MAKEOVERRIDES := $(filter-out KERNEL=% BUILD=% TESTS=% GCOV=%,$(MAKEOVERRIDES))
.DELETE_ON_ERROR:
.PHONY: all modules $(programs) builddir help demo check faults adapters lint interop bench \
	soak fuzz coverage matrix clean distclean FORCE

all: modules $(programs)

# The copy of the source that DKMS builds has neither configure.ac nor install.mk.
ifneq ($(wildcard configure.ac),)
include scripts/install.mk

configure: configure.ac VERSION autoconf $(wildcard autoconf/*.m4)
	autoconf --force
	@rm -rf autom4te.cache configure~
endif

$(BUILD)/configure.args: FORCE
	@mkdir -p $(@D)
	@echo '$(configure_args)' | cmp -s - $@ || echo '$(configure_args)' >$@

$(BUILD)/config.mk: configure $(wildcard autoconf/*.sh) autoconf/config.mk.in \
		$(BUILD)/configure.args $(wildcard /lib/modules/$(release)/modules.dep) \
		$(wildcard $(KDIR)/Module.symvers $(LUSTRE:%=%/Module.symvers))
	cd $(@D) && $(CURDIR)/configure $(configure_args)

# Kbuild writes beside the sources, so each build gets a tree of links to them.
modules: $(BUILD)/config.mk
	@find $(BUILD) -xtype l -delete
	@find $(module_sources) -type d -printf '$(BUILD)/%p\n' | xargs mkdir -p
	@for source in $(module_sources); do \
		cp -rsfT $(CURDIR)/$$source $(BUILD)/$$source || exit; done
	$(MAKE) -C $(KDIR) M=$(abspath $(BUILD)) O2IB_TESTS=$(TESTS) \
		O2IB_GCOV=$(GCOV) O2IB_CFLAGS='$(MODULE_CFLAGS)' $(no_btf) modules

$(programs):
	@mkdir -p build/$(@F)
	$(MAKE) -C $@ O=$(CURDIR)/build/$(@F)

builddir:
	@echo $(abspath $(BUILD))

help:
	@:$(info $(HELP))

check:
	@scripts/setup.sh check
	@LUSTRE='$(LUSTRE)' tests/run

faults:
	@scripts/setup.sh check
	@SUITE=faults tests/run

adapters:
	@scripts/setup.sh check
	@tests/run tests/adapter/profiles.sh

lint:
	@scripts/setup.sh check
	@tests/run lint

interop:
	@test -n '$(LUSTRE)' || { echo 'make interop needs LUSTRE=DIR' >&2; exit 1; }
	@scripts/setup.sh check
	@LUSTRE='$(LUSTRE)' tests/run tests/interop/*.sh

demo bench:
	@scripts/setup.sh $@
	@LUSTRE='$(LUSTRE)' scripts/$@.sh

soak coverage matrix:
	@scripts/setup.sh check
	@scripts/$@.sh

fuzz:
	@scripts/setup.sh check
	@mkdir -p build/fuzz
	$(MAKE) -C tests/fuzz O=$(CURDIR)/build/fuzz fuzz

clean:
	rm -rf build

distclean: clean
	rm -rf configure config.h config.log config.mk config.status probes remade
