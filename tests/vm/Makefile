# SPDX-License-Identifier: MIT
# Builds the test VM's parts into build/vm. All of bin/ is put on the guest's PATH.

OUT := ../../build/vm
BIN := $(OUT)/bin

CLANG ?= clang
HIPCC ?= hipcc
GPU_ARCH := gfx906

# The product's CFLAGS, such as a sanitizer's, do not suit static programs in the guest.
VM_CFLAGS ?= -O2 -g
VM_CPPFLAGS := -D_GNU_SOURCE -I. -Iloads/compat \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags libdrm))
WARNINGS := -Wall -Wextra -Werror

objects = $(patsubst %.c,$(OUT)/obj/%.o,$(1))
load_objects = $(call objects,$(patsubst %,loads/%.c,load $(1)))

PROGRAMS := $(OUT)/gpusim $(OUT)/agent $(addprefix $(BIN)/,drm_load hsa_load kfd_load \
	broken_load ring_load share_load svm_load userq_load stalled_fs crowd alloc_timer \
	hold_links ioctl_tally.so loaded_copy.so)
OPTIONAL := $(if $(shell command -v $(HIPCC)),$(BIN)/hip_load)

# Each takes the place of the file of that name in bin/, in a guest with that chip.
CHIP_FILES := $(foreach chip,mi300x navi31,$(addprefix $(OUT)/$(chip)/,hsa_load ring_load \
	python3 kernels.hsaco many_kernels.hsaco))

.PHONY: all clean print-cppflags
.DELETE_ON_ERROR:

all: $(PROGRAMS) $(BIN)/kernels.hsaco $(BIN)/many_kernels.hsaco $(CHIP_FILES) $(OPTIONAL)

$(OUT)/gpusim: $(call objects,$(wildcard gpusim/*.c))
$(OUT)/agent: $(call objects,$(wildcard agent/*.c))
$(BIN)/drm_load: $(call load_objects,drm_load drm_client fdinfo)
$(BIN)/kfd_load: $(call load_objects,kfd_load kfd_client tally)
$(BIN)/hsa_load $(filter %/hsa_load,$(CHIP_FILES)): \
	$(call load_objects,hsa_load hsa_device tally interpose)
$(BIN)/ring_load $(filter %/ring_load,$(CHIP_FILES)): \
	$(call load_objects,ring_load ring_copies hsa_device)
$(BIN)/broken_load: $(call load_objects,broken_load kfd_client tally)
$(BIN)/share_load: $(call load_objects,share_load drm_client)
$(BIN)/svm_load: $(call load_objects,svm_load kfd_client tally)
$(BIN)/userq_load: $(call load_objects,userq_load drm_client)
$(BIN)/stalled_fs: $(call load_objects,stalled_fs)
$(BIN)/crowd: $(call load_objects,crowd)
$(BIN)/hold_links: $(call objects,loads/hold_links.c)
$(BIN)/alloc_timer: $(call load_objects,alloc_timer drm_client)
$(BIN)/loaded_copy.so: $(call objects,loads/loaded_copy.c)
$(BIN)/ioctl_tally.so: $(call objects,loads/preload.c loads/tally.c loads/interpose.c)

# Static programs start several times faster on an emulated CPU.
$(OUT)/agent $(addprefix $(BIN)/,drm_load kfd_load share_load svm_load userq_load stalled_fs \
	crowd alloc_timer hold_links): LINK_FLAGS := -static -s
$(BIN)/hsa_load $(BIN)/ring_load: LINK_FLAGS := -rdynamic -lhsa-runtime64
$(filter %_load,$(CHIP_FILES)): LINK_FLAGS := -rdynamic -lhsa-runtime64 \
	-Wl,--dynamic-linker=/run/rocm/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath=/run/rocm
$(BIN)/broken_load: LINK_FLAGS := -rdynamic
$(BIN)/ioctl_tally.so $(BIN)/loaded_copy.so: LINK_FLAGS := -shared

$(PROGRAMS) $(filter %_load,$(CHIP_FILES)):
	@mkdir -p $(@D)
	$(CC) -pthread -o $@ $^ $(LINK_FLAGS)

$(OUT)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -fPIC -MMD -MP $(WARNINGS) $(VM_CPPFLAGS) $(VM_CFLAGS) -c -o $@ $<

$(BIN)/kernels.hsaco: loads/kernels.cl
	@mkdir -p $(@D)
	$(CLANG) -target amdgcn-amd-amdhsa -mcpu=$(GPU_ARCH) -nogpulib -O2 -o $@ $<

$(BIN)/many_kernels.hsaco: loads/many_kernels.s
	@mkdir -p $(@D)
	$(CLANG) -target amdgcn-amd-amdhsa -mcpu=$(GPU_ARCH) -nogpulib -o $@ $<

# Debian 12's clang knows neither chip. No shader runs, so only the ELF header's flags need to differ.
$(OUT)/mi300x/%.hsaco: ELF_FLAGS := \114\005
$(OUT)/navi31/%.hsaco: ELF_FLAGS := \101\000
.SECONDEXPANSION:
$(filter %.hsaco,$(CHIP_FILES)): $(BIN)/$$(@F)
	@mkdir -p $(@D)
	cp $< $@
	printf '$(ELF_FLAGS)' | dd of=$@ bs=1 seek=48 conv=notrunc status=none

# The host's Python, with the C library that the newer runtime needs.
$(filter %/python3,$(CHIP_FILES)): /usr/bin/python3
	@mkdir -p $(@D)
	cp $< $@
	patchelf --set-interpreter /run/rocm/ld-linux-x86-64.so.2 $@
	patchelf --force-rpath --set-rpath /run/rocm $@

$(BIN)/hip_load: loads/hip_load.hip $(call load_objects)
	@mkdir -p $(@D)
	$(HIPCC) --offload-arch=$(GPU_ARCH) -O2 -c -o $(OUT)/obj/loads/hip_load.o $<
	$(HIPCC) --offload-arch=$(GPU_ARCH) -o $@ $(OUT)/obj/loads/hip_load.o $(call load_objects)

# For clang-tidy, run from this directory.
print-cppflags:
	@echo -std=gnu11 $(VM_CPPFLAGS)

clean:
	rm -rf $(OUT)

-include $(wildcard $(OUT)/obj/*/*.d)
