# SPDX-License-Identifier: MIT
VERSION := 0.1.0
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g -fno-plt
BUILD ?= build
.DEFAULT_GOAL := all

LIBRARIES := libbpf libdw libelf libseccomp zlib libdrm libdrm_amdgpu ncursesw json-c sqlite3
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes $(if $(WERROR),-Werror)
# Recursive, so that `make deps` can run before pkg-config and the libraries are there.
INCLUDES = -Isrc -Iinclude -isystem $(BUILD)/bpf \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES)))
C_OPTIONS = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' -pthread \
	-DOPTIONAL_PARTS='"$(strip $(OPTIONAL_PARTS))"' $(WARNINGS) $(INCLUDES)
LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) $(OPTIONAL_LIBS) -liberty -lm -pthread

BPF_ARCH ?= $(shell $(CC) -dumpmachine | sed 's/-.*//; s/x86_64/x86/; s/aarch64/arm64/')
BPF_OPTIONS = -target bpf -mcpu=v2 -D__TARGET_ARCH_$(BPF_ARCH) -O2 -g -Wall -Wextra \
	-Wno-unused-parameter $(if $(WERROR),-Werror) -Iinclude -Ivmlinux

# An optional part names the files that are left out of this build, and the libraries it needs.
LEFT_OUT :=
OPTIONAL_LIBS :=
OPTIONAL_PARTS :=
include src/http/part.mk src/analyze/part.mk

SOURCES := $(filter-out $(LEFT_OUT),$(sort $(shell find src -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
BPF_SOURCES := $(sort $(wildcard bpf/*.bpf.c))
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
# The stack probes are an object of their own, which is loaded only on request.
STACK_PROBES := $(BUILD)/bpf/stacks/stacks.bpf.o
SKELETON := $(BUILD)/bpf/amdbpftop.skel.h $(BUILD)/bpf/stacks.skel.h

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean deps run check check-all bench soak check-kernels check-builds check-apps always

all: $(BUILD)/amdbpftop

$(BUILD)/amdbpftop: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/%.o: %.c | $(SKELETON)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c $< -o $@

# This file changes when the version or the parts do, so that --version is right and all is relinked.
$(BUILD)/src/command/options.o: $(BUILD)/parts
$(BUILD)/parts: always
	@mkdir -p $(@D)
	@echo '$(VERSION) $(OPTIONAL_PARTS)' | cmp -s - $@ || echo '$(VERSION) $(OPTIONAL_PARTS)' > $@

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_OPTIONS) -MMD -MP -c $< -o $@

$(BUILD)/bpf/amdbpftop.o: $(BPF_OBJECTS)
$(BUILD)/bpf/stacks.o: $(STACK_PROBES)
$(BUILD)/bpf/amdbpftop.o $(BUILD)/bpf/stacks.o:
	$(BPFTOOL) gen object $@ $^

$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.o
	$(BPFTOOL) gen skeleton $< name $*_bpf > $@

clean:
	rm -rf $(BUILD)

deps:
	@scripts/deps build vm test

run:
	@scripts/run

check:
	@scripts/check

check-all:
	@scripts/check --all

bench: deps
	@$(MAKE) -s all $(BUILD)/tests/bench/make_history $(BUILD)/tests/bench/ring_reader
	tests/bench/analyze.py
	PYTHONPATH=tests/cli tests/bench/nodes.py
	PYTHONPATH=tests/cli tests/bench/terminal.py
	PYTHONPATH=tests/cli tests/bench/replay.py
	PYTHONPATH=tests:tests/cli tests/bench/page.py
	PYTHONPATH=tests/cli:tests/vm tests/bench/stacks.py
	PYTHONPATH=tests/vm tests/bench/rings.py
	PYTHONPATH=tests/vm tests/bench/cost.py
	PYTHONPATH=tests:tests/cli:tests/vm tests/bench/service.py

soak: deps
	@$(MAKE) -s all
	$(PYTHON) -m pytest -s tests/vm/test_soak.py --guests 6.12

check-kernels: deps
	@$(MAKE) -s all
	$(PYTHON) -m pytest tests/vm --guests all -m every_kernel -k 'every_hook or concurrent or eviction'

check-builds:
	@scripts/deps builds
	$(PYTHON) -m pytest -v tests/builds

check-apps: deps
	@$(MAKE) -s all
	$(PYTHON) -m pytest -v tests/vm/apps/test_*.py --guests 6.12,7.3-navi31,7.3-mi300x

include packaging/packaging.mk tests/checks.mk
-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d) $(STACK_PROBES:.o=.d)
