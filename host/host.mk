# phost. SANITIZE=1 builds it with ASan and UBSan, and NO_LIBDW=1 without libdw.

HOST_CFLAGS ?= -O2 -g
LIBELF_CFLAGS ?=
LIBELF_LIBS ?= -lelf

HOST_OUT := $(BUILD)/$(if $(SANITIZE),sanitize,host)
HOST_FLAGS := $(BASE_CFLAGS) -pthread -D_FILE_OFFSET_BITS=64 $(LIBELF_CFLAGS) $(HOST_CFLAGS) \
	$(if $(NO_LIBDW),-DNO_LIBDW) \
	$(if $(SANITIZE),-O1 -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
HOST_LIBS := $(if $(NO_LIBDW),,-ldw) $(LIBELF_LIBS) -Wl,--as-needed -lz -lzstd -llzma -liberty \
	-ltraceevent -lncursesw -ltinfo -lm

HOST_SOURCES := $(filter-out host/cli/main.c,$(wildcard host/*/*.c host/*/*/*.c))
HOST_OBJECTS := $(patsubst %.c,$(HOST_OUT)/obj/%.o,$(SHARED_SOURCES) $(HOST_SOURCES))
HOST_ARCHIVE := $(HOST_OUT)/libphost.a

.PHONY: phost FORCE
phost: $(HOST_OUT)/phost

$(HOST_OUT)/phost: $(HOST_OUT)/obj/host/cli/main.o $(HOST_ARCHIVE)
	$(CC) $(HOST_FLAGS) $(HOST_LDFLAGS) -o $@ $^ $(HOST_LIBS)

$(HOST_ARCHIVE): $(HOST_OBJECTS)
	@rm -f $@
	@$(AR) qcsT $@ $^

$(HOST_OUT)/obj/%.o: %.c $(HOST_OUT)/flags
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(HOST_FLAGS) $(call track_headers,$(notdir $(HOST_OUT))/obj/$*.o) -c -o $@ $<

$(HOST_OUT)/obj/host/link/launch/loader.o: host/link/launch/board_side.sh
$(HOST_OUT)/obj/host/link/launch/job.o: host/link/launch/job_side.sh
$(HOST_OUT)/obj/host/link/launch/rejoin.o: host/link/launch/rejoin_side.sh

# Rewritten only when the flags change, which rebuilds every object.
$(HOST_OUT)/flags: export FLAGS := $(CC) $(HOST_FLAGS) $(HOST_LIBS)
$(HOST_OUT)/flags: FORCE
	@mkdir -p $(@D)
	@echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@

-include $(HOST_OBJECTS:.o=.d) $(HOST_OUT)/obj/host/cli/main.d
