# libFuzzer targets. Only tools/fuzz.sh builds them, with clang and its sanitizers.
FUZZERS = fuzz-cable fuzz-cabling fuzz-libpmi fuzz-options fuzz-pmgr fuzz-pmi fuzz-relay \
	fuzz-snapshot fuzz-spawn fuzz-startup fuzz-sweep fuzz-tree fuzz-warden
EXTRA_PROGRAMS += $(FUZZERS)
CLEANFILES += $(FUZZERS) libfuzz.a

# What targets share, and the sources that are in no library. Each links only what it calls.
EXTRA_LIBRARIES = libfuzz.a
libfuzz_a_SOURCES = \
	cli/events.c \
	cli/ps.c \
	cli/rows.c \
	cli/stat.c \
	cli/target.c \
	mpi/agent/hub.c \
	mpi/agent/muster.c \
	mpi/pmi/client/pmi1.c \
	mpi/pmi/client/pmi2.c \
	spank/application.c \
	spank/options.c \
	spank/settings.c \
	tests/fixture/plug.c \
	tests/fuzz/exhibit.c tests/fuzz/exhibit.h \
	tests/fuzz/fuzz.c tests/fuzz/fuzz.h \
	tests/fuzz/loop.c tests/fuzz/loop.h \
	tests/fuzz/step.c tests/fuzz/step.h \
	tests/unit/grove.c
libfuzz_a_CPPFLAGS = $(AM_CPPFLAGS)

# See FUZZ_FAKE.
FUZZ_LINK = $(AM_LDFLAGS) -fsanitize=fuzzer -Wl,--wrap=kill,--wrap=net_dial \
	-Wl,--wrap=net_dial_from,--wrap=warnx,--wrap=slurm_error \
	-Wl,--wrap=helper_start,--wrap=helper_start_srig,--wrap=helper_collect
FUZZ_FABRIC = libfuzz.a libfabric.la libcommon.la
FUZZ_AGENT = libfuzz.a libagent.la
FUZZ_SAMPLES = $(AM_CPPFLAGS) -DTEST_DATA='"$(abs_srcdir)/tests/data"'

fuzz_cable_SOURCES = tests/fuzz/cable.c
fuzz_cable_LDADD = $(FUZZ_FABRIC)
fuzz_cable_LDFLAGS = $(FUZZ_LINK)

fuzz_cabling_SOURCES = tests/fuzz/cabling.c
fuzz_cabling_CPPFLAGS = $(FUZZ_SAMPLES)
fuzz_cabling_LDADD = $(FUZZ_FABRIC)
fuzz_cabling_LDFLAGS = $(FUZZ_LINK)

fuzz_libpmi_SOURCES = tests/fuzz/libpmi.c
fuzz_libpmi_LDADD = libfuzz.a libcaller.la libcommon.la
fuzz_libpmi_LDFLAGS = $(FUZZ_LINK) -Wl,--wrap=send,--wrap=local_receive

fuzz_options_SOURCES = tests/fuzz/options.c
fuzz_options_LDADD = $(FUZZ_AGENT) libcompat.la -lslurm
fuzz_options_LDFLAGS = $(FUZZ_LINK) -Wl,--wrap=spank_option_register,--wrap=spank_context

fuzz_pmgr_SOURCES = tests/fuzz/pmgr.c
fuzz_pmgr_LDADD = $(FUZZ_AGENT)
fuzz_pmgr_LDFLAGS = $(FUZZ_LINK)

fuzz_pmi_SOURCES = tests/fuzz/pmi.c
fuzz_pmi_LDADD = $(FUZZ_AGENT)
fuzz_pmi_LDFLAGS = $(FUZZ_LINK)

fuzz_relay_SOURCES = tests/fuzz/relay.c mpi/impi/relay/gather.c $(HARBOUR)
fuzz_relay_LDADD = libranks.la $(FUZZ_AGENT)
fuzz_relay_LDFLAGS = $(FUZZ_LINK) -Wl,--wrap=poll,--wrap=accept4

fuzz_snapshot_SOURCES = tests/fuzz/snapshot.c
fuzz_snapshot_CPPFLAGS = $(FUZZ_SAMPLES)
fuzz_snapshot_LDADD = $(FUZZ_FABRIC)
fuzz_snapshot_LDFLAGS = $(FUZZ_LINK) -Wl,--wrap=file_replace

fuzz_spawn_SOURCES = tests/fuzz/spawn.c
fuzz_spawn_LDADD = $(FUZZ_AGENT)
fuzz_spawn_LDFLAGS = $(FUZZ_LINK)

fuzz_startup_SOURCES = tests/fuzz/startup.c
fuzz_startup_LDADD = $(FUZZ_AGENT)
fuzz_startup_LDFLAGS = $(FUZZ_LINK)

fuzz_sweep_SOURCES = tests/fuzz/sweep.c tests/fuzz/sweep.h tests/fuzz/sweep-omnipath.c \
	tests/fixture/omnipath.c
fuzz_sweep_CPPFLAGS = $(AM_CPPFLAGS)
fuzz_sweep_LDADD = $(FUZZ_FABRIC)
fuzz_sweep_LDFLAGS = $(FUZZ_LINK) -Wl,--wrap=file_replace,--wrap=open,--wrap=request_build \
	-Wl,--wrap=umad_open_port,--wrap=umad_close_port,--wrap=umad_register \
	-Wl,--wrap=umad_send,--wrap=umad_recv,--wrap=mnl_socket_open2,--wrap=mnl_socket_close \
	-Wl,--wrap=mnl_socket_sendto,--wrap=mnl_socket_recvfrom,--wrap=omgt_pa_get_port_stats2 \
	-Wl,--wrap=omgt_sa_get_node_records,--wrap=omgt_sa_get_portinfo_records \
	-Wl,--wrap=omgt_sa_get_link_records,--wrap=omgt_sa_get_cableinfo_records

fuzz_tree_SOURCES = tests/fuzz/tree.c tests/fuzz/tree.h tests/fuzz/tree-seeds.c
fuzz_tree_LDADD = $(FUZZ_AGENT)
fuzz_tree_LDFLAGS = $(FUZZ_LINK) \
	-Wl,--wrap=munge_encode,--wrap=munge_decode,--wrap=evutil_secure_rng_get_bytes

fuzz_warden_SOURCES = tests/fuzz/warden.c
fuzz_warden_LDADD = $(FUZZ_AGENT)
fuzz_warden_LDFLAGS = $(FUZZ_LINK) -Wl,--wrap=openat,--wrap=fopen,--wrap=errand_run
