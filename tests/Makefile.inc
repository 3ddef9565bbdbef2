EXTRA_DIST += tests/.shellcheckrc tests/bench tests/cluster tests/standalone

# Programs for the demo, the cluster tests and the benchmarks. Only ./dev builds them.
LAB = pmgr-launch pmgr-play pmi2-exchange replay-api replay-wire tree-play
EXTRA_PROGRAMS = $(LAB)
CLEANFILES += $(LAB)
PLAY = tests/programs/play.c tests/programs/play.h
TRANSCRIPT = tests/programs/transcript.c tests/programs/transcript.h

pmgr_launch_SOURCES = tests/programs/pmgr-launch.c
pmgr_launch_LDADD = libpmgr_collective.la
pmgr_play_SOURCES = tests/programs/pmgr-play.c $(PLAY)
pmgr_play_LDADD = libpmgr_collective.la
pmi2_exchange_SOURCES = tests/programs/pmi2-exchange.c
pmi2_exchange_LDADD = -lpmi2
replay_api_SOURCES = tests/programs/replay-api.c $(TRANSCRIPT)
replay_api_LDADD = libpmgr_collective.la
replay_wire_SOURCES = tests/programs/replay-wire.c $(TRANSCRIPT)
tree_play_SOURCES = tests/programs/tree-play.c $(PLAY)

# The installation that ./dev cluster mounts.
CLEANFILES += stage.stamp
stage.stamp: $(LAB) $(bin_PROGRAMS) $(pkglibexec_PROGRAMS) $(lib_LTLIBRARIES) \
		$(plugin_LTLIBRARIES) $(include_HEADERS) $(pkgconfig_DATA) $(pkgdata_DATA)
	$(MAKE) install DESTDIR='$(abs_builddir)/stage'
	$(MKDIR_P) 'stage$(prefix)/lab'
	$(LIBTOOL) --mode=install $(INSTALL) $(LAB) '$(abs_builddir)/stage$(prefix)/lab'
	touch $@

if HAVE_CHECK
TESTS = unit-tests
check_PROGRAMS = unit-tests
unit_tests_SOURCES = \
	tests/unit/coll.c \
	tests/unit/grove.c tests/unit/grove.h \
	tests/unit/limits.c \
	tests/unit/main.c tests/unit/unit.h \
	tests/unit/report.c \
	tests/unit/text.c \
	tests/unit/wire.c
unit_tests_LDADD = libagent.la $(CHECK_LIBS)
else
check-local:
	@echo 'make check needs Check: install check (Debian) or check-devel (RPM)' >&2; false
endif
