# SPDX-License-Identifier: GPL-2.0
include $(src)/config.mk

o2ib-objects = $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(1:%=$(src)/%/*.c))))

ccflags-y := -I$(src)/include -I$(src)/o2iblnd -include $(src)/config.h
ccflags-y += -DO2IB_VERSION_STRING='"$(O2IB_VERSION)"' $(O2IB_CFLAGS)
# In C89, which Linux used until 5.18, name().s is an array and not a pointer.
ccflags-y += $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11)
GCOV_PROFILE := $(O2IB_GCOV)

# Only these flags come before the kernel's own include path.
NOSTDINC_FLAGS += $(O2IB_RDMA_INCLUDES)
ccflags-y += $(O2IB_RDMA_CFLAGS)
KBUILD_EXTRA_SYMBOLS += $(O2IB_RDMA_SYMVERS)
CFLAGS_o2iblnd/main.o := -DO2IB_RDMA_STACK='"$(O2IB_RDMA_STACK)"'

o2ib-folders := proto device conn session net portals control
o2iblnd-y := $(call o2ib-objects,o2iblnd $(addprefix o2iblnd/,$(o2ib-folders)))
o2iblnd_selftest-y := $(call o2ib-objects,o2iblnd/selftest)
o2ib-modules := $(if $(wildcard $(src)/o2iblnd/main.c),o2iblnd) o2iblnd_selftest

ifneq ($(O2IB_LUSTRE),)
o2iblnd_lnet-y := $(call o2ib-objects,o2iblnd/lnet)
o2ib-modules += o2iblnd_lnet
KBUILD_EXTRA_SYMBOLS += $(O2IB_LUSTRE_SYMVERS)
endif

ifneq ($(O2IB_TESTS),)
o2iblnd_example-y := $(patsubst $(src)/%.c,%.o,$(wildcard $(src)/examples/example.c))
o2iblnd_service-y := $(patsubst $(src)/%.c,%.o,$(wildcard $(src)/examples/service.c))
o2iblnd_kunit-y := $(call o2ib-objects,tests/kunit)
o2iblnd_pressure-y := $(call o2ib-objects,tests/pressure)
o2ib-modules += o2iblnd_example o2iblnd_service o2iblnd_pressure
# The suites need guard(), as in Linux 6.5 and EL 8.10, which is a late declaration.
o2ib-modules += $(and $(CONFIG_KUNIT),$(wildcard $(srctree)/include/linux/cleanup.h),o2iblnd_kunit)
o2ib-kunit-flags := -Wno-declaration-after-statement $(shell grep -qw disable_work_sync \
	$(srctree)/include/linux/workqueue.h && echo -DO2IB_HAVE_DISABLE_WORK)
$(foreach object,$(o2iblnd_kunit-y),$(eval CFLAGS_$(object) := $(o2ib-kunit-flags)))
# It replaces verbs, which those same kernels declare alike.
o2iblnd_adapter-y := $(call o2ib-objects,tests/adapter)
o2ib-modules += $(if $(wildcard $(srctree)/include/linux/cleanup.h),o2iblnd_adapter)
o2iblnd_gpu-y := $(if $(O2IB_LUSTRE),$(call o2ib-objects,tests/gpu))
o2ib-modules += o2iblnd_gpu
endif

$(foreach object,$(o2iblnd_lnet-y) $(o2iblnd_gpu-y),\
	$(eval CFLAGS_$(object) := $$(O2IB_LUSTRE_CFLAGS)))

obj-m := $(foreach module,$(o2ib-modules),$(if $($(module)-y),$(module).o))
