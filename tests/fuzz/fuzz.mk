# Each tests/fuzz/NAME_fuzz.c is a libFuzzer target, linked with the helpers beside it.
# `make fuzz [FUZZ=NAME] [FUZZ_SECONDS=N]` runs them, and `make fuzz-short` is CI's seeded run.

FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 60
FUZZ_OUT := $(BUILD)/fuzz
FUZZ_FLAGS := $(filter-out -Werror -W%-prototypes,$(BASE_CFLAGS)) -pthread -O1 -gline-tables-only \
	-D_FILE_OFFSET_BITS=64 -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SOURCES := $(filter-out %_fuzz.c,$(wildcard tests/fuzz/*.c)) $(HOST_SOURCES) \
	tests/unit/stream_maker.c \
	$(filter-out target/main.c,$(AGENT_SOURCES))
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.c=$(FUZZ_OUT)/obj/%.o)

$(FUZZ_OUT)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $< (fuzz)"
	@clang $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link $(call track_headers,fuzz/obj/$*.o) -c -o $@ $<

# Two archives, because the desk and the agent may each have a function of the same name.
$(FUZZ_OUT)/libdesk.a: $(filter-out $(FUZZ_OUT)/obj/target/%,$(FUZZ_OBJECTS))
$(FUZZ_OUT)/libagent.a: $(filter $(FUZZ_OUT)/obj/target/% $(FUZZ_OUT)/obj/shared/%,$(FUZZ_OBJECTS))
$(FUZZ_OUT)/libdesk.a $(FUZZ_OUT)/libagent.a:
	@rm -f $@
	@$(AR) qcsT $@ $^

# A target that includes a header of target/ gets the agent, and any other one the desk.
fuzz_archives = $(if $(shell grep -l '"target/' tests/fuzz/$1_fuzz.c),$(FUZZ_OUT)/libagent.a \
	$(if $(shell grep -l '"host/\|"tests/' tests/fuzz/$1_fuzz.c),$(FUZZ_OUT)/libdesk.a), \
	$(FUZZ_OUT)/libdesk.a)

.SECONDEXPANSION:
$(FUZZ_OUT)/%_fuzz: $(FUZZ_OUT)/obj/tests/fuzz/%_fuzz.o $$(call fuzz_archives,$$*)
	@clang $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(HOST_LIBS)

.PHONY: fuzzers fuzz fuzz-short
fuzzers: $(FUZZ:%=$(FUZZ_OUT)/%_fuzz)
fuzz: $(FUZZ:%=fuzz-long/%)
fuzz-short: $(FUZZ:%=fuzz-short/%)

fuzz-long/%: $(FUZZ_OUT)/%_fuzz FORCE
	@tests/fuzz/run $< $(FUZZ_OUT)/corpus/$* -max_total_time=$(FUZZ_SECONDS)

fuzz-short/%: $(FUZZ_OUT)/%_fuzz FORCE
	@rm -rf $(FUZZ_OUT)/short/$*
	@tests/fuzz/run $< $(FUZZ_OUT)/short/$* -seed=1 -runs=20000 -max_total_time=8

-include $(FUZZ_OBJECTS:.o=.d) $(wildcard $(FUZZ_OUT)/obj/tests/fuzz/*_fuzz.d)
