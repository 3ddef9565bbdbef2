# What the agent and the client library both need.
noinst_LTLIBRARIES += libwire.la
libwire_la_SOURCES = \
	mpi/coll/pattern.c mpi/coll/pattern.h \
	mpi/pmgr/mailbox.h \
	mpi/pmgr/wire.c mpi/pmgr/wire.h

noinst_LTLIBRARIES += libagent.la
libagent_la_SOURCES = \
	mpi/coll/blocks.c mpi/coll/blocks.h \
	mpi/coll/coll.c mpi/coll/coll.h \
	mpi/coll/rollcall.c mpi/coll/rollcall.h \
	mpi/contain/courier.c mpi/contain/courier.h \
	mpi/contain/desk.c mpi/contain/desk.h \
	mpi/contain/doorbell.h \
	mpi/contain/journal.c mpi/contain/journal.h \
	mpi/contain/overseer.c mpi/contain/overseer.h \
	mpi/contain/report.c mpi/contain/report.h \
	mpi/pmgr/door.c mpi/pmgr/door.h \
	mpi/pmgr/fate.c mpi/pmgr/fate.h \
	mpi/pmgr/gate.c mpi/pmgr/gate.h \
	mpi/pmgr/server.c mpi/pmgr/server.h \
	mpi/pmgr/service.c mpi/pmgr/service.h \
	mpi/pmgr/shm.c mpi/pmgr/shm.h \
	mpi/pmgr/tcp.c mpi/pmgr/tcp.h \
	mpi/pmgr/vault.c mpi/pmgr/vault.h \
	mpi/tree/auth.c mpi/tree/auth.h \
	mpi/tree/join.c mpi/tree/join.h \
	mpi/tree/link.c mpi/tree/link.h \
	mpi/tree/lobby.c mpi/tree/lobby.h \
	mpi/tree/mesh.c mpi/tree/mesh.h \
	mpi/tree/message.h \
	mpi/tree/roster.c mpi/tree/roster.h \
	mpi/tree/shape.c mpi/tree/shape.h \
	mpi/tree/tree.c mpi/tree/tree.h
libagent_la_LIBADD = libwire.la libcommon.la $(MUNGE_LIBS)

pkglibexec_PROGRAMS += rigging-agent
rigging_agent_SOURCES = \
	mpi/agent/agent.h \
	mpi/agent/control.h \
	mpi/agent/main.c \
	mpi/agent/node.c \
	mpi/agent/root.c \
	mpi/agent/tasks.c mpi/agent/tasks.h
rigging_agent_LDADD = libagent.la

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
