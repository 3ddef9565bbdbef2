# One Makefile for the tree. Each directory lists what it builds in its Makefile.inc.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) $(EVENT_CFLAGS) $(MUNGE_CFLAGS) \
	$(BPF_CFLAGS) $(JANSSON_CFLAGS) $(SMARTCOLS_CFLAGS) $(INIH_CFLAGS) $(OPAMGT_CFLAGS) \
	-DPLUGIN_DIR='"$(plugindir)"' -DLIBEXEC_DIR='"$(pkglibexecdir)"' \
	-DBIN_DIR='"$(bindir)"' -DPMI_LIBRARY_DIR='"$(pmidir)"' \
	-DLAYER_DIR='"$(layerdir)"' \
	-DFABRIC_CONFIG='"$(fabricconf)"' -DFABRIC_STATE_DIR='"$(localstatedir)/lib/$(PACKAGE)"'
AM_CFLAGS = -std=gnu11 $(WARNINGS) $(WERROR) -fstack-protector-strong
AM_LDFLAGS = -Wl,-z,relro -Wl,--as-needed

noinst_LTLIBRARIES =
lib_LTLIBRARIES =
pkglibexec_PROGRAMS =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy CHANGELOG.md dev docs tools

include common/Makefile.inc
include task/Makefile.inc
include mpi/Makefile.inc
include mpi/impi/layer/Makefile.inc
include fabric/Makefile.inc
include spank/Makefile.inc
include cli/Makefile.inc
include etc/Makefile.inc
include tests/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/scale/Makefile.inc
