# SPDX-License-Identifier: GPL-2.0
# Builds the examples, in a directory of their own, against an installed o2iblnd.
KVER ?= $(shell uname -r)
O2IBLND := /lib/modules/$(KVER)/o2iblnd

obj-m := o2iblnd_example.o o2iblnd_service.o
o2iblnd_example-y := example.o
o2iblnd_service-y := service.o
ccflags-y := -I$(O2IBLND)/include
# In C89, which Linux used until 5.18, name().s is an array and not a pointer.
ccflags-y += $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11)
KBUILD_EXTRA_SYMBOLS := $(O2IBLND)/Module.symvers

ifeq ($(KERNELRELEASE),)
.PHONY: modules clean
modules clean:
	$(MAKE) -C /lib/modules/$(KVER)/build M=$(CURDIR) $@
endif
