# `make` builds phost and this machine's agent. docs/building.md lists the other targets.

VERSION := 0.2.0
BUILD ?= build
PREFIX ?= /usr/local

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
BASE_CFLAGS := -std=c11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -I. $(WARNINGS)
SHARED_SOURCES := $(wildcard shared/*.c shared/*/*.c)
# track_headers OBJECT: the flags that list its headers in a .d file. There it is named by way of
# $(BUILD), since one folder may be spelled in several ways.
track_headers = -MMD -MP -MT '$$(BUILD)/$1'

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean
all: phost $(if $(wildcard target/main.c),ptarget)

clean:
	rm -rf $(BUILD)

include host/host.mk
include tests/unit/unit.mk
include toolchains/agent.mk
include tests/unit/target/unit.mk
include tests/lint.mk
include host/view/page/page.mk
include tests/bench/bench.mk
include tests/fuzz/fuzz.mk
include tests/test.mk
include tests/no_libdw.mk
include toolchains/package/package.mk
include tests/unwind/probe.mk
