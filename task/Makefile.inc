# What slurmstepd needs too.
noinst_LTLIBRARIES += libledger.la
libledger_la_SOURCES = task/charter.h task/ledger.c task/ledger.h

pkglibexec_PROGRAMS += rigging-warden
rigging_warden_SOURCES = \
	task/account.c task/account.h \
	task/bounds.c task/bounds.h \
	task/census.c task/census.h \
	task/group.c task/group.h \
	task/herald.c task/herald.h \
	task/main.c \
	task/memory.c task/memory.h \
	task/orders.c task/orders.h \
	task/probe.h \
	task/rank.c task/rank.h \
	task/sentinel.c task/sentinel.h \
	task/tracer.c task/tracer.h \
	task/trial.c task/trial.h \
	task/warden.h
rigging_warden_LDADD = libledger.la libcommon.la $(BPF_LIBS)

# tracer.c embeds this. -g makes the BTF that fits it to a kernel.
AM_CPPFLAGS += --embed-dir=$(builddir)
EXTRA_DIST += task/kernel.h task/probe.bpf.c
CLEANFILES += task/probe.bpf.o
task/tracer.$(OBJEXT): task/probe.bpf.o
task/probe.bpf.o: task/probe.bpf.c task/kernel.h task/probe.h
	$(AM_V_GEN)$(MKDIR_P) task && $(CLANG) -target bpf -mcpu=v3 -std=gnu23 -O2 -g \
		-Wall -Wextra $(WERROR) -I$(srcdir) $(BPF_CFLAGS) \
		-idirafter /usr/include/`$(CC) -print-multiarch` -c $< -o $@
