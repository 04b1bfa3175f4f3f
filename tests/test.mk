# `make test` installs and builds what the tests need, and runs them all on every core.
# TESTDATA=FOLDER adds the tests that read recorded files, and PYTEST="…" passes words to pytest.

JOBS ?= $(shell nproc)
BOARDS := mips riscv64 armv7 aarch64
PARALLEL = $(MAKE) --no-print-directory -j$(JOBS)
NATIVE_UNIT_PROGRAMS = $(UNIT_PROGRAMS) $(TARGET_UNIT_PROGRAMS)

.PHONY: test test-quick test-boards test-programs test-unit test-emulated test-pytest
test:
	@tests/stage packages toolchains/install-packages
	@tests/stage "kernels and C libraries" $(PARALLEL) -s test-boards
	@tests/stage build $(PARALLEL) test-programs
	@tests/stage "unit tests" $(PARALLEL) -O test-unit
	@tests/stage "unit tests under ASan and UBSan" $(PARALLEL) -O test-unit SANITIZE=1
	@tests/stage "unit tests under qemu-user" $(PARALLEL) -O test-emulated
	@tests/stage pytest $(MAKE) --no-print-directory test-pytest

# The files whose tests boot no board, wait for no line and take a few seconds each.
QUICK := agent annotate archive browser build_trees data_addresses delays diff docs export filters \
	foreign_files heap_views kmem locks_and_calls off_cpu_time perfdata released report \
	report_against_perf sched_tools script shared_frames stat_habits symbols_kernel symbols_names \
	symbols_search symbols_source threads_and_maps views_agree

test-quick:
	@tests/stage "unit tests" $(PARALLEL) -O all test-unit
	@tests/stage pytest $(MAKE) --no-print-directory test-pytest \
		PYTEST='$(QUICK:%=tests/cli/test_%.py) $(PYTEST)'

test-boards: $(BOARDS:%=prepare/kernel/%) $(ARCHES:%=prepare/sysroot/%) \
	prepare/kernel/armv7/no-perf prepare/kernel/mips/no-perf
prepare/%: FORCE
	@toolchains/$(subst /, ,$*) >/dev/null

test-programs: phost agents $(NATIVE_UNIT_PROGRAMS)

test-unit: $(NATIVE_UNIT_PROGRAMS:%=run-native/%) phost
run-native/%: % FORCE
	@tests/unit/run $<

test-emulated: $(EMULATED_UNIT_PROGRAMS:%=run-emulated/%)
run-emulated/%: % FORCE
	@tests/unit/run $$(toolchains/describe $(notdir $(<D:/unit=)) QEMU_USER) $<

# Many tests wait for a line or a board, so there is one worker more than cores.
test-pytest: all
	@/usr/bin/python3 -m pytest -q -n $$(($(JOBS) + 1)) --dist loadfile --timeout 900 --durations 10 $(PYTEST)

.PHONY: demo demo-board demo-parts
demo:
	@toolchains/install-packages build demo
	@$(PARALLEL) -s demo-parts
	@tests/qemu/demo $(BUILD)

demo-board:
	@toolchains/install-packages build demo
	@$(PARALLEL) -s demo-parts
	@tests/qemu/demo-board $(BUILD) $(BUILD)/demo

demo-parts: prepare/kernel/armv7 $(BUILD)/armv7/ptarget phost
