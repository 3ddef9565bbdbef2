# Slurm's symbols come from the program that loads the plugins, so libslurm is not linked.
plugin_LTLIBRARIES = rigging.la mpi_auto.la mpi_pmgr.la
PLUGIN_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared

noinst_LTLIBRARIES += libcompat.la
libcompat_la_SOURCES = spank/compat.c spank/compat.h

rigging_la_SOURCES = \
	spank/application.c spank/application.h \
	spank/berth.c spank/berth.h \
	spank/bridge.h \
	spank/client.c spank/client.h \
	spank/fabric.c spank/fabric.h \
	spank/foresight.c spank/foresight.h \
	spank/launch.c spank/launch.h \
	spank/options.c spank/options.h \
	spank/remote.c spank/remote.h \
	spank/rigging.c \
	spank/settings.c spank/settings.h \
	spank/vigil.c spank/vigil.h \
	spank/ward.c spank/ward.h
rigging_la_LIBADD = libcompat.la libledger.la libterms.la libguest.la
# It has an exit handler, so it must stay loaded.
rigging_la_LDFLAGS = $(PLUGIN_LDFLAGS) -pthread -Wl,-z,nodelete \
	-export-symbols-regex '^(slurm_spank_|plugin_|spank_plugin_version|rigging_bridge)'

pkglibexec_PROGRAMS += rigging-keeper
rigging_keeper_SOURCES = spank/berth.c spank/keeper.c spank/launch.c spank/vigil.c
# Flags of its own keep its objects apart from the plugin's.
rigging_keeper_CPPFLAGS = $(AM_CPPFLAGS)
rigging_keeper_LDADD = libcompat.la libguest.la -lslurm

mpi_auto_la_SOURCES = spank/mpi_type.c spank/mpi_type.h
mpi_auto_la_CPPFLAGS = $(AM_CPPFLAGS) -DMPI_TYPE='"auto"' -DMPI_TYPE_ID=7702
mpi_auto_la_LIBADD = libcompat.la libguest.la
mpi_auto_la_LDFLAGS = $(PLUGIN_LDFLAGS) -export-symbols-regex '^(mpi_p_|plugin_)'

mpi_pmgr_la_SOURCES = spank/mpi_type.c spank/mpi_type.h
mpi_pmgr_la_CPPFLAGS = $(AM_CPPFLAGS) -DMPI_TYPE='"pmgr"' -DMPI_TYPE_ID=7701
mpi_pmgr_la_LIBADD = libcompat.la libguest.la
mpi_pmgr_la_LDFLAGS = $(PLUGIN_LDFLAGS) -export-symbols-regex '^(mpi_p_|plugin_)'
