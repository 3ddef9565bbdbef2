# Safe in a process that is not ours: never exits or aborts, and needs only libc.
noinst_LTLIBRARIES += libguest.la
libguest_la_SOURCES = \
	common/array.h \
	common/cgroup.c common/cgroup.h \
	common/clock.h \
	common/diag.c common/diag.h \
	common/error.c common/error.h \
	common/limits.c common/limits.h \
	common/local.c common/local.h \
	common/net.c common/net.h \
	common/process.c common/process.h \
	common/program.c common/program.h \
	common/reader.c common/reader.h \
	common/text.c common/text.h

# For our own processes.
noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	common/buffer.c common/buffer.h \
	common/bulletin.c common/bulletin.h \
	common/file.c common/file.h \
	common/loop.h \
	common/must.h \
	common/stream.c common/stream.h \
	common/table.c common/table.h
libcommon_la_LIBADD = libguest.la $(EVENT_LIBS) $(JANSSON_LIBS) $(SMARTCOLS_LIBS)
