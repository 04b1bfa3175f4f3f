# The tests' and the benchmark's way into the unwinder.

PROBE_OBJECTS := $(patsubst %.c,$(HOST_OUT)/obj/%.o,$(wildcard tests/unwind/*.c))

.PHONY: unwind-probe
unwind-probe: $(HOST_OUT)/unwind-probe
test-programs: unwind-probe

$(HOST_OUT)/unwind-probe: $(PROBE_OBJECTS) $(HOST_ARCHIVE)
	@$(CC) $(HOST_FLAGS) $(HOST_LDFLAGS) -o $@ $^ $(HOST_LIBS)

-include $(PROBE_OBJECTS:.o=.d)
