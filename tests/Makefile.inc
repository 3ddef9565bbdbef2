EXTRA_DIST += tests/.shellcheckrc tests/bench tests/cluster tests/data tests/fabric tests/faults \
	tests/programs/impi-peer.py tests/standalone

# Programs for the demo, the cluster tests and the benchmarks. Only ./dev builds them.
LAB = pmgr-launch pmgr-play pmi1-tour pmi2-play pmix-play replay-api replay-wire tree-play \
	impi-mate impi-pace impi-play mpi-collect mpi-spawn \
	mpich-conform mpich-pace mpich-play openmpi-conform openmpi-pace openmpi-play
EXTRA_PROGRAMS = $(LAB)
CLEANFILES += $(LAB)
PLAY = tests/programs/play.c tests/programs/play.h
TRANSCRIPT = tests/programs/transcript.c tests/programs/transcript.h

impi_mate_SOURCES = tests/programs/impi-mate.c tests/programs/either.h
impi_mate_LDADD = librigging_impi.la
impi_pace_SOURCES = tests/programs/impi-pace.c tests/programs/either.h
impi_pace_LDADD = librigging_impi.la
impi_play_SOURCES = tests/programs/impi-play.c $(PLAY)
impi_play_LDADD = librigging_impi.la
pmgr_launch_SOURCES = tests/programs/pmgr-launch.c
pmgr_launch_LDADD = libpmgr_collective.la
pmgr_play_SOURCES = tests/programs/pmgr-play.c $(PLAY)
pmgr_play_LDADD = libpmgr_collective.la
pmi1_tour_SOURCES = tests/programs/pmi1-tour.c $(PLAY)
pmi1_tour_LDADD = -lpmi
pmi2_play_SOURCES = tests/programs/pmi2-play.c $(PLAY)
pmi2_play_LDADD = -lpmi2
pmix_play_SOURCES = tests/programs/pmix-play.c $(PLAY)
pmix_play_CPPFLAGS = $(AM_CPPFLAGS) $(PMIX_CFLAGS)
pmix_play_LDADD = $(PMIX_LIBS)
mpich_play_SOURCES = tests/programs/mpi-play.c $(PLAY)
mpich_play_CPPFLAGS = $(AM_CPPFLAGS) `$(PKG_CONFIG) --cflags-only-I mpich`
mpich_play_LDADD = -lmpich
openmpi_play_SOURCES = tests/programs/mpi-play.c $(PLAY)
openmpi_play_CPPFLAGS = $(AM_CPPFLAGS) `$(PKG_CONFIG) --cflags-only-I ompi-c`
openmpi_play_LDADD = $(OPENMPI_LIBS)
CONFORM = tests/conform/collectives.c tests/conform/conform.h tests/conform/main.c \
	tests/conform/messages.c tests/conform/structure.c
mpich_conform_SOURCES = $(CONFORM)
mpich_conform_CPPFLAGS = $(mpich_play_CPPFLAGS)
mpich_conform_LDADD = $(mpich_play_LDADD)
openmpi_conform_SOURCES = $(CONFORM)
openmpi_conform_CPPFLAGS = $(openmpi_play_CPPFLAGS)
openmpi_conform_LDADD = $(openmpi_play_LDADD)
mpich_pace_SOURCES = $(impi_pace_SOURCES)
mpich_pace_CPPFLAGS = $(mpich_play_CPPFLAGS) -DEITHER_MPI
mpich_pace_LDADD = $(mpich_play_LDADD)
openmpi_pace_SOURCES = $(impi_pace_SOURCES)
openmpi_pace_CPPFLAGS = $(openmpi_play_CPPFLAGS) -DEITHER_MPI
openmpi_pace_LDADD = $(openmpi_play_LDADD)
mpi_collect_SOURCES = tests/programs/mpi-collect.c
mpi_collect_CPPFLAGS = $(openmpi_play_CPPFLAGS)
mpi_collect_LDADD = $(openmpi_play_LDADD)
mpi_spawn_SOURCES = tests/programs/mpi-spawn.c $(PLAY)
mpi_spawn_CPPFLAGS = $(openmpi_play_CPPFLAGS)
mpi_spawn_LDADD = $(openmpi_play_LDADD)
replay_api_SOURCES = tests/programs/replay-api.c $(TRANSCRIPT)
replay_api_LDADD = libpmgr_collective.la
replay_wire_SOURCES = tests/programs/replay-wire.c $(TRANSCRIPT)
tree_play_SOURCES = tests/programs/tree-play.c $(PLAY)
tree_play_CFLAGS = $(AM_CFLAGS) -fno-sanitize=all

EXTRA_LTLIBRARIES = fabric-fixture.la
CLEANFILES += fabric-fixture.la
fabric_fixture_la_SOURCES = \
	tests/fixture/ethtool.c \
	tests/fixture/infiniband.c \
	tests/fixture/omnipath.c \
	tests/fixture/plug.c tests/fixture/plug.h
fabric_fixture_la_LIBADD = -libmad -libumad -lmnl
fabric_fixture_la_LDFLAGS = $(PLUGIN_LDFLAGS) -rpath $(prefix)/lab

# The installation that ./dev cluster mounts.
CLEANFILES += stage.stamp
stage.stamp: $(LAB) $(EXTRA_LTLIBRARIES) $(bin_PROGRAMS) $(pkglibexec_PROGRAMS) $(lib_LTLIBRARIES) \
		$(plugin_LTLIBRARIES) $(pmi_LTLIBRARIES) $(layer_LTLIBRARIES) \
		 $(include_HEADERS) $(pkgconfig_DATA) $(pkgdata_DATA)
	$(MAKE) install DESTDIR='$(abs_builddir)/stage'
	$(MKDIR_P) 'stage$(prefix)/lab'
	$(LIBTOOL) --mode=install $(INSTALL) $(LAB) $(EXTRA_LTLIBRARIES) \
		'$(abs_builddir)/stage$(prefix)/lab'
	touch $@

HARBOUR = tests/unit/harbour.c tests/unit/harbour.h mpi/impi/relay/flow.c mpi/impi/relay/inbox.c \
	mpi/impi/relay/inward.c mpi/impi/relay/outward.c mpi/impi/relay/ranks.c

if HAVE_CHECK
TESTS = unit-tests
check_PROGRAMS = unit-tests
unit_tests_SOURCES = \
	tests/fixture/plug.c \
	tests/unit/cable.c \
	tests/unit/coll.c \
	tests/unit/fabric.c \
	tests/unit/flow.c $(HARBOUR) \
	tests/unit/grove.c tests/unit/grove.h \
	tests/unit/limits.c \
	tests/unit/main.c tests/unit/unit.h \
	tests/unit/pmi.c \
	tests/unit/report.c \
	tests/unit/text.c \
	tests/unit/wire.c
unit_tests_CPPFLAGS = $(AM_CPPFLAGS) -DTEST_DATA='"$(abs_srcdir)/tests/data"'
unit_tests_LDADD = libfabric.la libranks.la libagent.la $(CHECK_LIBS)
else
check-local:
	@echo 'make check needs Check: install check (Debian) or check-devel (RPM)' >&2; false
endif
