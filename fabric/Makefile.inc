# Builds and tests without Slurm.
noinst_LTLIBRARIES += libfabric.la
libfabric_la_SOURCES = \
	fabric/cable/dump.c fabric/cable/dump.h \
	fabric/cable/image.c fabric/cable/image.h \
	fabric/cable/module.c fabric/cable/module.h \
	fabric/cable/sensors.c fabric/cable/sensors.h \
	fabric/model/counters.c fabric/model/counters.h \
	fabric/model/fabric.c fabric/model/fabric.h \
	fabric/model/label.c fabric/model/label.h \
	fabric/model/rate.c fabric/model/rate.h \
	fabric/model/snapshot.c fabric/model/snapshot.h \
	fabric/plan/cabling.h fabric/plan/csv.c fabric/plan/discovery.c \
	fabric/plan/verify.c fabric/plan/verify.h \
	fabric/slurm/note.c fabric/slurm/note.h \
	fabric/sweep/config.c fabric/sweep/config.h \
	fabric/sweep/peers.c fabric/sweep/peers.h \
	fabric/sweep/reading.c fabric/sweep/reading.h \
	fabric/sweep/survey.c fabric/sweep/survey.h \
	fabric/sweep/turn.c fabric/sweep/turn.h \
	fabric/sweep/verdict.c fabric/sweep/verdict.h \
	fabric/transport/access.c fabric/transport/access.h \
	fabric/transport/ethtool.h fabric/transport/omnipath.h fabric/infiniband/modules.h \
	fabric/transport/host.c \
	fabric/transport/sysfs.c fabric/transport/sysfs.h \
	fabric/transport/transport.c fabric/transport/transport.h \
	fabric/view/graphviz.c fabric/view/links.c fabric/view/module.c fabric/view/prometheus.c \
	fabric/view/quote.h fabric/view/topology.c fabric/view/view.h
libfabric_la_LIBADD = $(INIH_LIBS) -lcsv

if WITH_INFINIBAND
libfabric_la_SOURCES += \
	fabric/infiniband/discovery.c fabric/infiniband/discovery.h \
	fabric/infiniband/infiniband.c \
	fabric/infiniband/mailer.c fabric/infiniband/mailer.h \
	fabric/infiniband/modules.c \
	fabric/infiniband/performance.c fabric/infiniband/performance.h \
	fabric/infiniband/request.c fabric/infiniband/request.h
libfabric_la_LIBADD += -libmad -libumad
endif
if WITH_OMNIPATH
libfabric_la_SOURCES += fabric/transport/omnipath.c
libfabric_la_LIBADD += -lopamgt
endif
if WITH_ETHTOOL
libfabric_la_SOURCES += fabric/transport/ethtool.c
libfabric_la_LIBADD += -lmnl
endif

noinst_LTLIBRARIES += libboard.la
libboard_la_SOURCES = \
	fabric/slurm/adapters.c fabric/slurm/adapters.h \
	fabric/slurm/board.c fabric/slurm/board.h \
	fabric/slurm/job.c fabric/slurm/job.h \
	fabric/slurm/publish.c fabric/slurm/publish.h

pkglibexec_PROGRAMS += rigging-fabric
rigging_fabric_SOURCES = \
	fabric/check/baseline.c fabric/check/baseline.h \
	fabric/check/check.h \
	fabric/check/inspection.c fabric/check/inspection.h \
	fabric/check/locality.c fabric/check/locality.h \
	fabric/check/main.c \
	fabric/check/telling.c fabric/check/telling.h
rigging_fabric_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS)
rigging_fabric_LDADD = libboard.la libfabric.la libcommon.la libcompat.la $(HWLOC_LIBS) -lslurm
