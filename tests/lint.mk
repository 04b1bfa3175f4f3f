# `make lint` checks the whole tree, and `make lint FILES="…"` those files or folders.

LINT_FILES = $(wildcard $(shell git ls-files --cached --others --exclude-standard -- $(FILES)))
LINT_C = $(filter %.c %.h,$(LINT_FILES))
LINT_PYTHON = $(filter %.py tests/check-layers,$(LINT_FILES))
LINT_SHELL = $(filter %.sh %.bash,$(LINT_FILES)) $(shell \
	awk 'FNR == 1 && FILENAME !~ /\.sh$$/ && /^..\/bin\/(ba)?sh/ { print FILENAME } { nextfile }' \
	$(LINT_FILES) </dev/null)
# The tests' workloads do odd things on purpose, and some are for one CPU only.
# What stands in for libgcc and musl doesn't fit the desk's headers.
LINT_TIDY = $(filter-out tests/programs/% toolchains/runtime/% toolchains/small_libc/%, \
	$(filter %.c,$(LINT_FILES)))

.PHONY: lint lint-layers lint-format lint-tidy lint-shell lint-python lint-page
lint: lint-layers lint-format lint-shell lint-python lint-tidy $(if $(FILES),,lint-page)

# Always of the whole tree, since a cycle or a second definition involves other files.
lint-layers:
	@tests/check-layers

lint-format:
	@$(if $(LINT_C),clang-format --dry-run -Werror $(LINT_C))

lint-shell:
	@$(if $(strip $(LINT_SHELL)),shellcheck -x $(LINT_SHELL))

lint-python:
	@$(if $(LINT_PYTHON),/usr/bin/python3 -m flake8 $(LINT_PYTHON))

# The analyzer's default budget is twenty times this one, and takes that much longer.
lint-tidy:
	@echo $(LINT_TIDY) | xargs -r -P "$$(nproc)" -n 4 sh -c 'exec clang-tidy --quiet "$$@" -- \
		$(subst ','\'',$(filter-out -Werror,$(BASE_CFLAGS))) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=10000' clang-tidy
