# One Makefile for the tree. Each directory lists what it builds in its Makefile.inc.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) $(EVENT_CFLAGS) $(MUNGE_CFLAGS) \
	$(BPF_CFLAGS) $(JANSSON_CFLAGS) $(SMARTCOLS_CFLAGS) $(INIH_CFLAGS) $(OPAMGT_CFLAGS) \
	-DPLUGIN_DIR='"$(plugindir)"' -DLIBEXEC_DIR='"$(pkglibexecdir)"' \
	-DBIN_DIR='"$(bindir)"' -DPMI_LIBRARY_DIR='"$(pmidir)"' \
	-DLAYER_DIR='"$(layerdir)"' \
	-DFABRIC_CONFIG='"$(fabricconf)"' -DFABRIC_STATE_DIR='"$(localstatedir)/lib/$(PACKAGE)"'
AM_CFLAGS = -std=gnu23 $(GCC_CFLAGS) $(WARNINGS) $(WERROR) -fstack-protector-strong
# Not every linker defaults to a run path that LD_LIBRARY_PATH overrides, or to build IDs.
AM_LDFLAGS = -Wl,-z,relro -Wl,--as-needed -Wl,--enable-new-dtags -Wl,--build-id

FILL_IN = sed $(foreach it,VERSION bindir docdir fabricconf pkgdatadir plugindir pmidir slurmconfdir, \
	-e 's|@$(it)[@]|$($(it))|g')

noinst_LTLIBRARIES =
lib_LTLIBRARIES =
pkglibexec_PROGRAMS =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy CHANGELOG.md debian dev docs tests/package tools

include common/Makefile.inc
include task/Makefile.inc
include mpi/Makefile.inc
include mpi/impi/layer/Makefile.inc
include fabric/Makefile.inc
include spank/Makefile.inc
include cli/Makefile.inc
include etc/Makefile.inc
include docs/man/Makefile.inc
include tests/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/scale/Makefile.inc

# rpmbuild -tb wants the spec at the top, with its version in place.
EXTRA_DIST += slurm-rigging.spec.in
dist-hook:
	$(FILL_IN) $(srcdir)/slurm-rigging.spec.in >$(distdir)/slurm-rigging.spec

uninstall-hook:
	for it in '$(layerdir)' '$(pmidir)' '$(pkglibdir)' '$(pkglibexecdir)' '$(pkgdatadir)' '$(docdir)'; do \
		test ! -d "$(DESTDIR)$$it" || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$$it" || exit; \
	done
