# SPDX-License-Identifier: MIT
# The linters and the sanitized build. Included by the top Makefile; scripts/check runs it all.
PYTHON ?= /usr/bin/python3
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

UNIT_SOURCES := $(sort $(wildcard tests/unit/test_*.c))
UNIT_HELPERS := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
project_files = $(sort $(shell find bpf include src tests vmlinux scripts -name '$(1)'))
SHELL_SCRIPTS = $(shell grep -rlE '^#!.*\b(ba)?sh\b' scripts tests .ci)
PYTHON_SCRIPTS = $(shell grep -rlE '^#!.*python' scripts tests)
TYPED_PYTHON = $(shell find scripts tests -name '*.py' ! -name 'test_*' ! -name conftest.py)

.PHONY: sanitized unit-tests lint lint-format lint-python lint-shell lint-web lint-tidy format

# gcc compiles the product and clang the sanitized copy, so both have their say with -Werror.
sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CC=$(CLANG) CFLAGS='$(SANITIZE)' WERROR=1 \
		all unit-tests fuzz-targets

unit-tests: $(UNIT_TESTS)

$(BUILD)/libamdbpftop.a: $(filter-out %/main.o,$(OBJECTS))
	rm -f $@ && $(AR) qcs $@ $^

$(UNIT_TESTS): %: %.o $(UNIT_HELPERS:%.c=$(BUILD)/%.o) $(BUILD)/libamdbpftop.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/tests/bench/make_history: %: %.o $(BUILD)/libamdbpftop.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/bench/ring_reader: %: %.o $(BUILD)/libamdbpftop.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

FUZZ_SECONDS ?= 30
FUZZ_TARGETS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_DRIVER := seeded
FUZZ_HELPERS := fuzz/fuzz fuzz/mutate fuzz/$(FUZZ_DRIVER) unit/scene
.PHONY: fuzz fuzz-targets threaded check-threads

fuzz-targets: $(FUZZ_TARGETS)

$(FUZZ_TARGETS): %: %.o $(FUZZ_HELPERS:%=$(BUILD)/tests/%.o) $(BUILD)/libamdbpftop.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

fuzz: deps
	$(MAKE) -s BUILD=$(BUILD)/fuzz CC=$(CLANG) CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		LDFLAGS=-fsanitize=fuzzer FUZZ_DRIVER=guided fuzz-targets
	FUZZ_SECONDS=$(FUZZ_SECONDS) $(PYTHON) -m pytest -v --tb=short tests/fuzz

# tests/threads has the same list.
THREADED_UNITS := workqueue queue_rows sink
THREADED_CLI := deadline device_cases devices formats metrics process_cases processes recording replay run

threaded:
	$(MAKE) BUILD=$(BUILD)/threads CC=$(CLANG) CFLAGS='-O1 -g -fsanitize=thread' \
		all $(THREADED_UNITS:%=$(BUILD)/threads/tests/unit/test_%)

# `make check` runs a part of this.
check-threads: deps
	$(MAKE) -s all threaded
	THREADED_CLI='$(THREADED_CLI)' $(PYTHON) -m pytest tests/threads
	$(PYTHON) -m pytest tests/vm/test_threads.py --guests 6.12

lint: lint-format lint-python lint-shell lint-web lint-tidy

format:
	clang-format -i $(call project_files,*.[ch])

lint-format:
	@clang-format --dry-run -Werror $(call project_files,*.[ch])

lint-python:
	$(PYTHON) -m flake8 scripts tests $(PYTHON_SCRIPTS)
	$(PYTHON) -m mypy --scripts-are-modules $(sort $(TYPED_PYTHON) $(PYTHON_SCRIPTS))

lint-shell:
	shellcheck $(SHELL_SCRIPTS)

# Only Debian's own Node.js looks for Debian's modules by itself.
lint-web:
	tsc -p src/web
	NODE_PATH=/usr/share/nodejs eslint --format unix src/web

# The analyzer's checkers for other languages and for libraries that are not used here can find
# nothing, but are asked at every step, which is a sixth of its time.
FOREIGN_CHECKERS := *osx *cplusplus nullability webkit fuchsia optin.mpi
TIDY := clang-tidy --quiet --checks='$(FOREIGN_CHECKERS:%=-clang-analyzer-%.*,)'

lint-tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(call project_files,*.c))

$(BUILD)/tidy/bpf/%.ok: bpf/%.c .clang-tidy $(wildcard bpf/*.h include/*.h vmlinux/*.h)
	@$(TIDY) $< -- $(BPF_OPTIONS) 2>/dev/null
	@mkdir -p $(@D) && touch $@

$(BUILD)/tidy/tests/vm/%.ok: tests/vm/%.c .clang-tidy $(shell find tests/vm -name '*.h')
	@cd tests/vm && $(TIDY) $*.c -- $$($(MAKE) -s print-cppflags) 2>/dev/null
	@mkdir -p $(@D) && touch $@

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(call project_files,*.h) | $(SKELETON)
	@$(TIDY) $< -- $(C_OPTIONS) 2>/dev/null
	@mkdir -p $(@D) && touch $@

-include $(wildcard $(BUILD)/tests/*/*.d)
