# SPDX-License-Identifier: MIT
# --gui and --listen. HTTP=0 leaves them out, and CHARTS=0 only the graphs of the page.
HTTP ?= $(if $(shell $(PKG_CONFIG) --exists libmicrohttpd 2>/dev/null && echo found),1,0)
DYGRAPHS ?= /usr/share/javascript/dygraphs/dygraph.min.js
CHARTS ?= $(if $(wildcard $(DYGRAPHS)),1,0)
HTTP := $(HTTP)
HTTP_CONFIG := $(BUILD)/src/http/config

ifeq ($(HTTP),0)
LEFT_OUT += $(filter-out src/http/absent.c,$(wildcard src/http/*.c))
else
LEFT_OUT += src/http/absent.c
OPTIONAL_PARTS += http
$(BUILD)/src/http/%.o: C_OPTIONS += $(shell $(PKG_CONFIG) --cflags libmicrohttpd)
$(BUILD)/src/http/assets.o: $(wildcard src/web/*) $(HTTP_CONFIG)
ifneq ($(CHARTS),0)
OPTIONAL_PARTS += charts
$(BUILD)/src/http/assets.o: $(DYGRAPHS)
$(BUILD)/src/http/assets.o: C_OPTIONS += -DCHART_LIBRARY='"$(DYGRAPHS)"'
endif
endif

# This file changes when the choice does, so that the right files are embedded.
$(HTTP_CONFIG): http-choice
	@mkdir -p $(@D)
	@echo '$(HTTP) $(CHARTS) $(DYGRAPHS)' | cmp -s - $@ || echo '$(HTTP) $(CHARTS) $(DYGRAPHS)' > $@
.PHONY: http-choice
