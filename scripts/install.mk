# SPDX-License-Identifier: GPL-2.0
# The Makefile's targets that install, and those that make packages.

version := $(shell cat VERSION)
name := o2iblnd-$(version)

prefix ?= $(or $(PREFIX),$(O2IB_PREFIX),/usr/local)
sbindir ?= $(prefix)/sbin
docdir ?= $(prefix)/share/doc/o2iblnd
# The kernel's tools and DKMS look in these places, whatever the prefix.
moduledir = $(DESTDIR)/lib/modules/$(release)
dkmsdir = $(DESTDIR)/usr/src/$(name)
site_file = $(DESTDIR)/etc/dkms/o2iblnd.conf

install_data := install -D -m 644
utils_make = $(MAKE) -C utils O=$(CURDIR)/build/utils prefix=$(prefix) sbindir=$(sbindir)
sign_modules = for module in $(moduledir)/updates/o2iblnd*.ko; do \
	$(KDIR)/scripts/sign-file sha256 '$(SIGN_KEY)' '$(SIGN_CERT)' $$module || exit; done

.PHONY: install install-modules install-utils install-docs install-dkms dkms \
	dkmsdir-free uninstall uninstall-dkms dist deb rpm kmod packages

install: install-modules install-utils install-docs

install-modules: modules
	rm -f $(moduledir)/updates/o2iblnd_lnet.ko
	$(install_data) -t $(moduledir)/updates \
		$(patsubst %,$(BUILD)/o2iblnd%.ko,_selftest $(if $(LUSTRE),_lnet)) $(BUILD)/o2iblnd.ko
	$(if $(STRIP_MODULES),strip --strip-debug $(moduledir)/updates/o2iblnd*.ko)
	$(if $(SIGN_KEY)$(SIGN_CERT),$(sign_modules))
	$(install_data) -t $(moduledir)/o2iblnd $(BUILD)/Module.symvers
	$(install_data) -t $(moduledir)/o2iblnd/include/o2iblnd include/o2iblnd/*.h
	$(if $(DESTDIR),,/sbin/depmod $(release))

install-utils: utils
	$(utils_make) install

install-docs:
	$(install_data) -t $(DESTDIR)$(docdir) README.md CONTRIBUTING.md
	$(install_data) -t $(DESTDIR)$(docdir)/docs docs/*.md
	$(install_data) -t $(DESTDIR)$(docdir)/docs/ABI docs/ABI/*
	$(install_data) -t $(DESTDIR)$(docdir)/examples examples/Makefile examples/*.c examples/*.yml

dkmsdir-free:
	@test ! -e $(dkmsdir)/configure.ac || { echo '$(dkmsdir) is a source tree of' \
		'your own, where DKMS needs its copy: move it elsewhere' >&2; exit 1; }

# Without its inputs configure is never remade, so DKMS needs no autoconf.
install-dkms: configure dkmsdir-free
	rm -rf $(dkmsdir)
	install -d $(dkmsdir)
	tar -c --mode=u+rw,go=rX --exclude='*.m4' Kbuild Makefile VERSION autoconf configure \
		dkms.conf include o2iblnd scripts/dkms-*.sh | tar -xp --no-same-owner -C $(dkmsdir)
	sed -i 's/^PACKAGE_VERSION=.*/PACKAGE_VERSION=$(version)/' $(dkmsdir)/dkms.conf
	test -e $(site_file) || $(install_data) scripts/dkms-site.conf $(site_file)

dkms: configure utils dkmsdir-free
	@test -z '$(DESTDIR)' || { echo 'with DESTDIR, use make install-dkms' >&2; exit 1; }
	@test -z '$(LUSTRE)$(CONFIGURE_FLAGS)' || \
		{ echo 'DKMS takes its choices only from $(site_file)' >&2; exit 1; }
	@test -x /usr/sbin/dkms || command -v dkms >/dev/null || \
		{ echo 'DKMS is not installed' >&2; exit 1; }
	$(MAKE) uninstall-dkms
	$(MAKE) install-dkms install-utils install-docs
	$(dkmsdir)/scripts/dkms-all.sh install

# Every version that install-dkms has left, and no source tree that lies beside them.
uninstall-dkms:
	@for dir in $(DESTDIR)/usr/src/o2iblnd-*; do \
		test -e $$dir/scripts/dkms-all.sh -a ! -e $$dir/configure.ac || continue; \
		if dpkg -S $$dir >/dev/null 2>&1 || rpm -qf $$dir >/dev/null 2>&1; then \
			echo "$$dir belongs to a package: remove that first" >&2; exit 1; fi; \
		test -n '$(DESTDIR)' -o ! -d /var/lib/dkms/o2iblnd || scripts/dkms-all.sh remove || exit; \
		echo "rm -r $$dir"; rm -r $$dir || exit; \
	done

uninstall: uninstall-dkms
	$(utils_make) uninstall
	rm -rf $(addprefix $(DESTDIR)$(docdir)/,README.md CONTRIBUTING.md docs examples)
	test ! -d $(DESTDIR)$(docdir) || rmdir --ignore-fail-on-non-empty $(DESTDIR)$(docdir)
	! cmp -s scripts/dkms-site.conf $(site_file) || rm $(site_file)
	@for dir in $(DESTDIR)/lib/modules/*; do \
		test -e $$dir/updates/o2iblnd.ko || continue; \
		rm -rfv $$dir/o2iblnd $$dir/updates/o2iblnd.ko $$dir/updates/o2iblnd_*.ko || exit; \
		test -n '$(DESTDIR)' || /sbin/depmod $${dir##*/} || exit; \
	done

dist_files := .gitignore CONTRIBUTING.md COPYING Kbuild Makefile README.md VERSION autoconf \
	configure configure.ac debian dkms.conf docs examples include o2iblnd rpm scripts tests utils
dist_time = $(or $(SOURCE_DATE_EPOCH),$(shell git log -1 --format=%ct 2>/dev/null || \
	stat -c %Y VERSION))
fill_in = sed 's/@VERSION@/$(version)/; s/@DATE@/$(shell date -uR -d @$(dist_time))/'
out := build/packages

# All files get one age, so that make finds configure up to date.
dist: configure
	rm -rf $(out)/dist
	mkdir -p $(out)/dist/$(name)
	cp -a $(dist_files) $(out)/dist/$(name)
	$(fill_in) debian/changelog.in >$(out)/dist/$(name)/debian/changelog
	$(fill_in) rpm/o2iblnd.spec.in >$(out)/dist/$(name)/rpm/o2iblnd.spec
	tar -czf $(out)/$(name).tar.gz -C $(out)/dist --sort=name --exclude-backups \
		--mtime=@$(dist_time) --owner=0 --group=0 --numeric-owner --mode=u+rw,go=rX $(name)
	rm -r $(out)/dist

# The package builders run make themselves, and must not inherit our variables.
afresh := env -u MAKEFLAGS -u MAKELEVEL -u KERNEL -u LUSTRE

deb: dist
	rm -rf $(out)/deb
	mkdir $(out)/deb
	tar -xf $(out)/$(name).tar.gz -C $(out)/deb
	cd $(out)/deb/$(name) && $(afresh) dpkg-buildpackage --build=binary --no-sign
	mv $(out)/deb/o2iblnd-dkms_*.deb $(out)/deb/o2iblnd-utils_*.deb $(out)
	rm -r $(out)/deb

# Where rpm is not the system's package manager, it knows of no installed package.
rpm: dist
	rm -rf $(out)/rpm
	$(afresh) rpmbuild -tb --define '_topdir $(abspath $(out))/rpm' \
		$(if $(wildcard /etc/debian_version),--nodeps) $(out)/$(name).tar.gz
	mv $(out)/rpm/RPMS/*/*.rpm $(out)
	rm -r $(out)/rpm

staged := $(abspath $(out))/kmod/staged
built_against = $$(sed -n 's/^O2IB_$(1) := \(..*\)/\1/p' $(BUILD)/config.mk | grep . || echo none)

kmod:
	rm -rf $(out)/kmod
	$(MAKE) install-modules KDIR=$(KDIR) BUILD=$(BUILD) DESTDIR=$(staged) STRIP_MODULES=y
	$(if $(LUSTRE),$(install_data) -t $(staged)/usr/lib/modprobe.d o2iblnd/lnet/*.conf)
	$(fill_in) rpm/kmod-o2iblnd.spec.in >$(out)/kmod/kmod.spec
	$(afresh) rpmbuild -bb --define '_topdir $(abspath $(out))/kmod' \
		--define 'staged $(staged)' --define 'kernel $(release)' \
		--define "stack $(call built_against,RDMA_STACK)" \
		--define "lustre $(call built_against,LUSTRE_VERSION)" $(out)/kmod/kmod.spec
	mv $(out)/kmod/RPMS/*/*.rpm $(out)
	rm -r $(out)/kmod

packages:
	@scripts/setup.sh packages
	@LUSTRE='$(LUSTRE)' tests/run $(patsubst %,tests/packages/%.sh,deb clone tarball rpm kmod lustre-tree lustre)
