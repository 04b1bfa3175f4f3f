# `make check-no-libdw` builds phost without libdw, and checks that elftoolchain's libelf would do.

.PHONY: check-no-libdw
check-no-libdw:
	@$(MAKE) --no-print-directory phost NO_LIBDW=1 SANITIZE= HOST_CFLAGS=-O0 BUILD=$(BUILD)/no-libdw
	@tests/check-no-libdw $(BUILD)/no-libdw/host/phost
