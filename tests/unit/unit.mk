# Each tests/unit/*_test.c is one CMocka program, linked with the helpers beside it.

UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
UNIT_HELPERS := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))
UNIT_PROGRAMS := $(patsubst tests/unit/%.c,$(HOST_OUT)/unit/%,$(UNIT_SOURCES))

$(HOST_OUT)/unit/helpers.a: $(patsubst %.c,$(HOST_OUT)/obj/%.o,$(UNIT_HELPERS))
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcsT $@ $^

$(HOST_OUT)/unit/%: $(HOST_OUT)/obj/tests/unit/%.o $(HOST_OUT)/unit/helpers.a $(HOST_ARCHIVE)
	@$(CC) $(HOST_FLAGS) $(HOST_LDFLAGS) -o $@ $^ $(HOST_LIBS) -lcmocka

$(HOST_OUT)/unit/histories_test: $(HOST_OUT)/obj/target/link/changes.o

-include $(wildcard $(HOST_OUT)/obj/tests/unit/*.d)
