# `make install`, and the same files as a tarball (`make dist`) or a Debian package (`make deb`).

NATIVE_AGENT := $(BUILD)/$(NATIVE_ARCH)/ptarget
RELEASE := ptarget-$(VERSION)
STAGE := $(BUILD)/stage
TAR := tar --sort=name --owner=0 --group=0 --numeric-owner
# The CPUs to build agents for, as far as their compilers are installed.
AGENTS := $(ARCHES)
# Under sudo, a checkout's owner does the building. Root has another cache, so it would fetch and
# build the C libraries again, and leave files that the owner can't replace.
AS_OWNER := $(if $(SUDO_USER),$(shell [ "$$(id -u)" = 0 ] && \
	[ "$$(stat -c %U $(or $(wildcard $(BUILD)),.))" = "$$SUDO_USER" ] && \
	echo runuser -u "$$SUDO_USER" --))

.PHONY: installable install install-ptarget stage dist deb

installable: all $(NATIVE_AGENT)
	@cpus=$$(toolchains/package/buildable $(AGENTS)) && \
		$(MAKE) --no-print-directory agents ARCHES="$$cpus"

install: $(if $(AS_OWNER),,installable)
	@$(if $(AS_OWNER),$(AS_OWNER) $(MAKE) --no-print-directory installable)
	@toolchains/package/install $(BUILD) $(NATIVE_ARCH) "$(DESTDIR)$(PREFIX)"

# For a board's root file system.
install-ptarget: ptarget
	install -D $(BUILD)/$(AGENT_ARCH)/ptarget "$(DESTDIR)$(PREFIX)/bin/ptarget"
	install -D -m 644 $(BUILD)/$(AGENT_ARCH)/$(PRELOAD) "$(DESTDIR)$(PREFIX)/lib/ptarget/$(PRELOAD)"

stage: installable
	@rm -rf $(STAGE)
	@toolchains/package/install $(BUILD) $(NATIVE_ARCH) $(STAGE)/usr
	@strip $(STAGE)/usr/bin/phost

dist: stage
	@$(TAR) -czf $(BUILD)/$(RELEASE)-linux-$(NATIVE_ARCH).tar.gz -C $(STAGE) \
		--transform 's,^usr,$(RELEASE),S' usr
	@$(TAR) -czf $(BUILD)/$(RELEASE).tar.gz --exclude __pycache__ --exclude node_modules \
		--transform 's,^,$(RELEASE)/,S' $(wildcard Makefile *.md *.ini .ci .clang-* .flake8 \
		.gitignore docs host shared target tests toolchains)
	@printf 'Wrote %s\n' $(BUILD)/$(RELEASE){-linux-$(NATIVE_ARCH),}.tar.gz
dist: private SHELL := /bin/bash

deb: stage
	@toolchains/package/deb $(STAGE) $(VERSION) $(BUILD)
