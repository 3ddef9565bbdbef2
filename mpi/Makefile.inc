# What the agent and the client libraries both need.
noinst_LTLIBRARIES += libwire.la
libwire_la_SOURCES = \
	mpi/coll/pattern.c mpi/coll/pattern.h \
	mpi/impi/duct.c mpi/impi/duct.h \
	mpi/impi/packet.h \
	mpi/pmgr/mailbox.h \
	mpi/pmgr/wire.c mpi/pmgr/wire.h \
	mpi/pmi/store.c mpi/pmi/store.h \
	mpi/pmi/wire.c mpi/pmi/wire.h

# What the agent and rigging.so both need.
noinst_LTLIBRARIES += libterms.la
libterms_la_SOURCES = mpi/impi/terms.c mpi/impi/terms.h

noinst_LTLIBRARIES += libagent.la
libagent_la_SOURCES = \
	mpi/coll/alarm.c mpi/coll/alarm.h \
	mpi/coll/blocks.c mpi/coll/blocks.h \
	mpi/coll/coll.c mpi/coll/coll.h \
	mpi/coll/fate.c mpi/coll/fate.h \
	mpi/coll/rollcall.c mpi/coll/rollcall.h \
	mpi/coll/scoreboard.c mpi/coll/scoreboard.h \
	mpi/coll/stopwatch.c mpi/coll/stopwatch.h \
	mpi/contain/courier.c mpi/contain/courier.h \
	mpi/contain/desk.c mpi/contain/desk.h \
	mpi/contain/journal.c mpi/contain/journal.h \
	mpi/contain/overseer.c mpi/contain/overseer.h \
	mpi/contain/report.c mpi/contain/report.h \
	mpi/impi/address.c mpi/impi/address.h \
	mpi/impi/atlas.c mpi/impi/atlas.h \
	mpi/impi/dispatch.h \
	mpi/impi/embassy.c mpi/impi/embassy.h \
	mpi/impi/envoy.c mpi/impi/envoy.h \
	mpi/impi/startup/command.h \
	mpi/impi/startup/delegate.c mpi/impi/startup/delegate.h \
	mpi/impi/startup/labels.c mpi/impi/startup/labels.h \
	mpi/impi/startup/nameplate.c mpi/impi/startup/nameplate.h \
	mpi/impi/startup/rendezvous.c mpi/impi/startup/rendezvous.h \
	mpi/impi/startup/server.c mpi/impi/startup/server.h \
	mpi/pmgr/door.c mpi/pmgr/door.h \
	mpi/pmgr/gate.c mpi/pmgr/gate.h \
	mpi/pmgr/server.c mpi/pmgr/server.h \
	mpi/pmgr/service.c mpi/pmgr/service.h \
	mpi/pmgr/shm.c mpi/pmgr/shm.h \
	mpi/pmgr/tcp.c mpi/pmgr/tcp.h \
	mpi/pmgr/vault.c mpi/pmgr/vault.h \
	mpi/pmi/job.c \
	mpi/pmi/keys.c \
	mpi/pmi/names.c \
	mpi/pmi/ring.c \
	mpi/pmi/server.c mpi/pmi/server.h \
	mpi/pmi/session.h \
	mpi/pmi/sockets.c mpi/pmi/sockets.h \
	mpi/pmi/spawn.c \
	mpi/pmix/liaison.c mpi/pmix/liaison.h \
	mpi/pmix/parley.h \
	mpi/spawn/family.c mpi/spawn/family.h \
	mpi/spawn/hosts.c mpi/spawn/hosts.h \
	mpi/spawn/plan.c mpi/spawn/plan.h \
	mpi/spawn/request.c mpi/spawn/request.h \
	mpi/tree/auth.c mpi/tree/auth.h \
	mpi/tree/doorbell.c mpi/tree/doorbell.h \
	mpi/tree/join.c mpi/tree/join.h \
	mpi/tree/link.c mpi/tree/link.h \
	mpi/tree/lobby.c mpi/tree/lobby.h \
	mpi/tree/mesh.c mpi/tree/mesh.h \
	mpi/tree/message.h \
	mpi/tree/roster.c mpi/tree/roster.h \
	mpi/tree/runs.c mpi/tree/runs.h \
	mpi/tree/shape.c mpi/tree/shape.h \
	mpi/tree/tree.c mpi/tree/tree.h \
	mpi/world/helper.c mpi/world/helper.h \
	mpi/world/layout.c mpi/world/layout.h \
	mpi/world/name.h \
	mpi/world/post.c mpi/world/post.h \
	mpi/world/registry.c mpi/world/registry.h \
	mpi/world/scratch.c mpi/world/scratch.h \
	mpi/world/switchboard.c mpi/world/switchboard.h \
	mpi/world/topology.c mpi/world/topology.h \
	mpi/world/venue.c mpi/world/venue.h \
	mpi/world/world.c mpi/world/world.h
libagent_la_LIBADD = libterms.la libwire.la libcommon.la $(MUNGE_LIBS)

pkglibexec_PROGRAMS += rigging-agent
rigging_agent_SOURCES = \
	mpi/agent/agent.h \
	mpi/agent/bootstrap.c mpi/agent/bootstrap.h \
	mpi/agent/control.h \
	mpi/agent/hub.c mpi/agent/hub.h \
	mpi/agent/main.c \
	mpi/agent/muster.c mpi/agent/muster.h \
	mpi/agent/node.c \
	mpi/agent/root.c \
	mpi/agent/tasks.c mpi/agent/tasks.h
rigging_agent_LDADD = libagent.la

pkglibexec_PROGRAMS += rigging-pmix rigging-topology
rigging_pmix_SOURCES = \
	mpi/pmix/host/doorman.c \
	mpi/pmix/host/exchange.c \
	mpi/pmix/host/host.h \
	mpi/pmix/host/job.c \
	mpi/pmix/host/main.c \
	mpi/pmix/host/names.c \
	mpi/pmix/host/party.c \
	mpi/pmix/host/spawn.c
rigging_pmix_CPPFLAGS = $(AM_CPPFLAGS) $(PMIX_CFLAGS)
rigging_pmix_LDADD = libagent.la $(PMIX_LIBS)
rigging_topology_SOURCES = mpi/world/finder.c
rigging_topology_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS)
rigging_topology_LDADD = $(HWLOC_LIBS)

pkglibexec_PROGRAMS += rigging-relay
rigging_relay_SOURCES = \
	mpi/impi/relay/flow.c \
	mpi/impi/relay/gather.c \
	mpi/impi/relay/inbox.c \
	mpi/impi/relay/inward.c \
	mpi/impi/relay/main.c mpi/impi/relay/relay.h \
	mpi/impi/relay/outward.c \
	mpi/impi/relay/ranks.c
rigging_relay_LDADD = libagent.la

# See helper.c.
install-exec-hook:
	cd '$(DESTDIR)$(pkglibexecdir)' && chmod go-r rigging-pmix rigging-relay rigging-topology

# Apart from Slurm's libraries of the same names. --mpi=auto puts them on the loader's path.
pmidir = $(pkglibdir)/pmi
pmi_LTLIBRARIES = libpmi.la libpmi2.la
noinst_LTLIBRARIES += libcaller.la
libcaller_la_SOURCES = mpi/pmi/client/caller.c mpi/pmi/client/caller.h
libcaller_la_LIBADD = libwire.la libguest.la
PMI_LDFLAGS = $(AM_LDFLAGS) -export-symbols-regex '^PMI' -Wl,--gc-sections
libpmi_la_SOURCES = mpi/pmi/client/pmi1.c
libpmi_la_LIBADD = libcaller.la
libpmi_la_LDFLAGS = $(PMI_LDFLAGS)
libpmi2_la_SOURCES = mpi/pmi/client/pmi2.c
libpmi2_la_LIBADD = libcaller.la
libpmi2_la_LDFLAGS = $(PMI_LDFLAGS)

pkglibexec_PROGRAMS += rigging-child
rigging_child_SOURCES = mpi/spawn/child.c
rigging_child_LDADD = libcaller.la libagent.la

lib_LTLIBRARIES += libpmgr_collective.la
libpmgr_collective_la_SOURCES = \
	mpi/pmgr/client/channel.c mpi/pmgr/client/channel.h \
	mpi/pmgr/client/collectives.c \
	mpi/pmgr/client/helpers.c \
	mpi/pmgr/client/postbox.c mpi/pmgr/client/postbox.h \
	mpi/pmgr/client/processops.c \
	mpi/pmgr/client/session.c mpi/pmgr/client/session.h
libpmgr_collective_la_LIBADD = libwire.la libguest.la
libpmgr_collective_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1:0:0 -export-symbols-regex '^pmgr_'
include_HEADERS = \
	mpi/pmgr/client/pmgr_collective_client.h \
	mpi/pmgr/client/pmgr_collective_common.h \
	mpi/pmgr/client/pmgr_collective_mpirun.h
pkgconfig_DATA = mpi/pmgr/client/pmgr_collective.pc

noinst_LTLIBRARIES += libranks.la
libranks_la_SOURCES = \
	mpi/impi/client/barrier.c \
	mpi/impi/client/calls.c \
	mpi/impi/client/pool.c \
	mpi/impi/client/receive.c \
	mpi/impi/client/send.c \
	mpi/impi/client/session.c \
	mpi/impi/client/world.h
libranks_la_LIBADD = libwire.la libguest.la
lib_LTLIBRARIES += librigging_impi.la
librigging_impi_la_SOURCES =
librigging_impi_la_LIBADD = libranks.la
librigging_impi_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -export-symbols-regex '^impi_' \
	-Wl,--gc-sections -Wl,-Bsymbolic
include_HEADERS += mpi/impi/client/rigging_impi.h
pkgconfig_DATA += mpi/impi/client/rigging_impi.pc
