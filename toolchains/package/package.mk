# `make install`, and the same files as a tarball (`make dist`) or a Debian package (`make deb`).

NATIVE_AGENT := $(BUILD)/$(NATIVE_ARCH)/ptarget
RELEASE := ptarget-$(VERSION)
STAGE := $(BUILD)/stage
TAR := tar --sort=name --owner=0 --group=0 --numeric-owner

.PHONY: install install-ptarget stage dist deb

# Under sudo the cache is another one, and building the agent again would fetch its libraries again.
install: phost $(if $(and $(SUDO_USER),$(wildcard $(NATIVE_AGENT))),,$(NATIVE_AGENT))
	@toolchains/package/install $(BUILD) $(NATIVE_ARCH) "$(DESTDIR)$(PREFIX)"

# For a board's root file system.
install-ptarget: ptarget
	install -D $(BUILD)/$(AGENT_ARCH)/ptarget "$(DESTDIR)$(PREFIX)/bin/ptarget"
	install -D -m 644 $(BUILD)/$(AGENT_ARCH)/$(PRELOAD) "$(DESTDIR)$(PREFIX)/lib/ptarget/$(PRELOAD)"

stage: phost
	@$(MAKE) --no-print-directory agents ARCHES="$$(toolchains/package/buildable $(ARCHES))"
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
