# ptarget: build/ARCH/ptarget, static and stripped, with ptarget.debug beside it.
# It is built on our own musl, or with CROSS_COMPILE on whatever that SDK has.
# STATIC=0 is for an SDK that has no static libraries. MINIMAL=1 builds it with the fewest parts.

IS_MINIMAL := $(filter 1,$(MINIMAL))
ARCHES := $(sort $(basename $(notdir $(wildcard toolchains/cpus/*.sh))))
NATIVE_ARCH := $(shell toolchains/cpu-of gcc 2>/dev/null)
AGENT_SIZE_LIMIT_armv7 := $(if $(IS_MINIMAL),81920,178176)

PRELOAD_SOURCES := $(sort $(wildcard target/preload/*.c))
# What target/minimal/ stands in for.
FULL_AGENT_ONLY := $(addprefix target/commands/,command_table.c source_table.c sampler_choice.c \
		doctor.c list.c stat%) \
	$(addprefix target/sources/,heap/% ptrace/% perf/off_cpu/% perf/sched% perf/kmem.c \
		perf/interrupt_registers.c perf/kernel_code.c) \
	$(addprefix target/metadata/,jit_maps.c held_tasks.c moved_text.c) \
	$(addprefix target/,control.c keyed_hash.c events/parse.c events/uprobes.c) \
	$(addprefix shared/,record_options.c link/host_names.c) \
	$(addprefix shared/stream/,frame_walk.c codec_frames.c code_maps.c)
AGENT_SOURCES := $(filter-out $(PRELOAD_SOURCES) $(if $(IS_MINIMAL),$(FULL_AGENT_ONLY),target/minimal/%), \
	$(sort $(shell find target -name '*.c')) $(SHARED_SOURCES))
AGENT_FLAGS := $(BASE_CFLAGS) -D_FILE_OFFSET_BITS=64 -DCODER_CAN_DECODE=0 -Os -g \
	$(if $(IS_MINIMAL),-iquote target/minimal) -ffunction-sections -fdata-sections \
	-fno-unwind-tables -fno-asynchronous-unwind-tables
# These run many times for each sample, and are built for speed unless MINIMAL=1.
AGENT_HOT_SOURCES := $(if $(IS_MINIMAL),, \
	$(addprefix shared/stream/,coder.c address_table.c pointer_predictor.c))
AGENT_LINK_FLAGS := $(if $(filter 0,$(STATIC)),,-static) -Wl,--gc-sections,--build-id
# What we can ask of our own compilers, but not of every SDK's. Segments lie 64 KiB apart, since
# a 32-bit ARM kernel may have pages of that size. The codec's loops move a few words each, for which
# a call of memmove() would take longer.
AGENT_MUSL_FLAGS := -flto -flto-partition=one -fno-stack-protector -fmerge-all-constants \
	-fno-tree-loop-distribute-patterns \
	-Wl,-z,norelro,-z,noseparate-code,-z,common-page-size=16,--sort-section=alignment \
	-Wl,-z,max-page-size=65536
# Our own builds take these in place of musl's larger versions. GCC emits calls of some of them late,
# and so they stay out of link-time optimization.
SMALL_LIBC := $(addprefix toolchains/small_libc/,plain.c printf.c $(if $(IS_MINIMAL),strerror.c))
# The library of --heap lies beside the agent. It names no C library, and so uses the workload's.
PRELOAD := libptarget-heap.so
PRELOAD_FLAGS := -O2 -fno-inline-functions -fPIC -fno-lto -fno-builtin -fno-stack-protector \
	-fomit-frame-pointer -U_FORTIFY_SOURCE -shared -nostdlib -Wl,--gc-sections,--hash-style=sysv,-z,now
PRELOAD_FLAGS_mips := -mshared
PRELOAD_FLAGS_mipsel := -mshared
# There GCC would use the global register variable of wrappers.c as a scratch register, unsaved.
PRELOAD_FLAGS_powerpc := -ffixed-r31

ifneq ($(origin CROSS_COMPILE),undefined)
SDK_CC := $(if $(filter default,$(origin CC)),$(CROSS_COMPILE)gcc,$(CC))
SDK_ARCH := $(shell toolchains/cpu-of $(SDK_CC) $(CFLAGS))
# An SDK's environment sets ARCH as well, to the kernel's name for the CPU.
AGENT_ARCH := $(if $(filter command,$(origin ARCH)),$(ARCH),$(SDK_ARCH))
else
AGENT_ARCH := $(if $(filter command,$(origin ARCH)),$(ARCH),$(NATIVE_ARCH))
endif

.PHONY: ptarget agents agent-sizes
ifeq ($(filter $(AGENT_ARCH),$(ARCHES) $(SDK_ARCH)),)
ptarget:
	$(error no agent for the CPU '$(AGENT_ARCH)'; set ARCH to one of $(ARCHES), or CROSS_COMPILE)
else
ptarget: $(BUILD)/$(AGENT_ARCH)/ptarget
endif
agents: $(ARCHES:%=$(BUILD)/%/ptarget)

agent-sizes: agents
	@$(foreach arch,$(ARCHES), \
		toolchains/check-size $(BUILD)/$(arch)/ptarget $(AGENT_SIZE_LIMIT_$(arch)) &&) true

# agent_rules ARCH,COMPILER,STRIP,LINK FLAGS,MORE SOURCES
# `compiler` holds the whole command and is rewritten when that changes, which rebuilds all.
define agent_rules
$(BUILD)/$1/compiler: export FLAGS = $$(AGENT_FLAGS)
$(BUILD)/$1/compiler: FORCE
	@mkdir -p $$(@D)
	@$2 >$$@.$$$$$$$$ && { cmp -s $$@.$$$$$$$$ $$@ || cp $$@.$$$$$$$$ $$@; }; \
		status=$$$$?; rm $$@.$$$$$$$$; exit $$$$status

$(BUILD)/$1/obj/%.o: %.c $(BUILD)/$1/compiler
	@mkdir -p $$(@D)
	@echo "CC $$< ($1)"
	@$$(file <$(BUILD)/$1/compiler) $$(OBJECT_FLAGS) $$(call track_headers,$1/obj/$$*.o) \
		-c -o $$@ $$<

$(AGENT_HOT_SOURCES:%.c=$(BUILD)/$1/obj/%.o): private OBJECT_FLAGS = -O2
$(BUILD)/$1/obj/toolchains/%.o: private OBJECT_FLAGS = -fno-lto -fno-builtin

$(BUILD)/$1/ptarget.debug: $(patsubst %.c,$(BUILD)/$1/obj/%.o,$(AGENT_SOURCES) $5)
	@echo "LD $$@"
	@$$(file <$(BUILD)/$1/compiler) $(AGENT_LINK_FLAGS) $4 -o $$@ $$^

$(BUILD)/$1/$(PRELOAD): $(PRELOAD_SOURCES) $(wildcard target/preload/*.h) shared/heap_record.h \
		toolchains/agent.mk $(BUILD)/$1/compiler
	@echo "LD $$@"
	@$$(file <$(BUILD)/$1/compiler) $(PRELOAD_FLAGS) $(PRELOAD_FLAGS_$1) -o $$@ \
		$(PRELOAD_SOURCES) "$$$$($$(file <$(BUILD)/$1/compiler) -print-libgcc-file-name)"
	@$3 -R .comment -R .pdr -R .mdebug.abi32 -R .gnu.attributes -R .ARM.attributes $$@
	@toolchains/any-float-abi $$@

$(BUILD)/$1/ptarget: $(BUILD)/$1/ptarget.debug | $(if $(IS_MINIMAL),,$(BUILD)/$1/$(PRELOAD))
	@$3 -R .comment -R .pdr -R .mdebug.abi32 -o $$@ $$<

-include $(AGENT_SOURCES:%.c=$(BUILD)/$1/obj/%.d) $(wildcard $(BUILD)/$1/obj/tests/unit/target/*.d)
endef

musl_compiler = sysroot=$$$$(toolchains/sysroot $1) && printf %s \
	"$$$$(toolchains/describe $1 CROSS)gcc @$$$$sysroot/flags $$$$FLAGS $(AGENT_MUSL_FLAGS)"
musl_strip = "$$$$(toolchains/describe $1 CROSS)strip"
$(foreach arch,$(filter-out $(if $(SDK_CC),$(AGENT_ARCH)),$(ARCHES)),$(eval \
	$(call agent_rules,$(arch),$(call musl_compiler,$(arch)),$(call musl_strip,$(arch)),, \
		$(SMALL_LIBC))))

ifdef SDK_CC
STRIP ?= $(CROSS_COMPILE)strip
# Another compiler's warnings must not stop a user's build.
$(BUILD)/$(AGENT_ARCH)/compiler: export SDK_COMMAND = \
	$(SDK_CC) $(filter-out -Werror,$(AGENT_FLAGS)) $(CPPFLAGS) $(CFLAGS)
$(eval $(call agent_rules,$(AGENT_ARCH),printf %s "$$$$SDK_COMMAND",$$(STRIP),$$(LDFLAGS)))
endif
