# Each *_test.c here is one CMocka program for the agent or shared/, linked with the helpers beside
# it. It runs natively, as build/host/unit/target/NAME_test, and under qemu-user on the CPUs that
# have no board, as build/ARCH/unit/NAME_test.

EMULATED_ARCHES := armv5 mipsel powerpc i386
TARGET_TESTS := $(basename $(notdir $(wildcard tests/unit/target/*_test.c)))
TARGET_TESTED := $(filter-out %_test.c,$(wildcard tests/unit/target/*.c)) \
	$(filter-out target/main.c,$(AGENT_SOURCES))
TARGET_UNIT_PROGRAMS := $(TARGET_TESTS:%=$(HOST_OUT)/unit/target/%)

$(HOST_OUT)/libptarget.a: $(TARGET_TESTED:%.c=$(HOST_OUT)/obj/%.o)
	@rm -f $@
	@$(AR) qcsT $@ $^

$(TARGET_UNIT_PROGRAMS): $(HOST_OUT)/unit/target/%: $(HOST_OUT)/obj/tests/unit/target/%.o \
		$(HOST_OUT)/libptarget.a
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) $(HOST_LDFLAGS) -o $@ $^ -lcmocka

define emulated_rules
$(BUILD)/$1/obj/tests/%.o: private OBJECT_FLAGS = -fno-lto -isystem "$$$$(toolchains/cmocka $1)"

$(BUILD)/$1/libptarget.a: $(TARGET_TESTED:%.c=$(BUILD)/$1/obj/%.o)
	@rm -f $$@
	@"$$$$(toolchains/describe $1 CROSS)gcc-ar" qcsT $$@ $$^

$(BUILD)/$1/unit/%: $(BUILD)/$1/obj/tests/unit/target/%.o $(BUILD)/$1/libptarget.a
	@mkdir -p $$(@D)
	@$$(file <$(BUILD)/$1/compiler) $(AGENT_LINK_FLAGS) -o $$@ $$^ \
		"$$$$(toolchains/cmocka $1)/cmocka.o"
endef
$(foreach arch,$(ARCHES),$(eval $(call emulated_rules,$(arch))))

# qemu-user has no TCGETS2, which sets a port's rate. The boards' tests cover that on real kernels.
EMULATED_TESTS := $(filter-out port_test flight_test,$(TARGET_TESTS))
EMULATED_UNIT_PROGRAMS := \
	$(foreach arch,$(EMULATED_ARCHES),$(EMULATED_TESTS:%=$(BUILD)/$(arch)/unit/%))

-include $(AGENT_SOURCES:%.c=$(HOST_OUT)/obj/%.d) $(wildcard $(HOST_OUT)/obj/tests/unit/target/*.d)
