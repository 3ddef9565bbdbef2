bin_PROGRAMS = srig
srig_SOURCES = \
	cli/allocation.c cli/allocation.h \
	cli/call.c cli/call.h \
	cli/command.c cli/command.h \
	cli/doctor/doctor.c cli/doctor/doctor.h cli/doctor/host.c cli/doctor/slurm.c \
	cli/errand.c cli/errand.h \
	cli/events.c \
	cli/fabric/clear.c \
	cli/fabric/decode.c \
	cli/fabric/fabric.h cli/fabric/setup.c \
	cli/fabric/news.c cli/fabric/news.h \
	cli/fabric/round.c cli/fabric/round.h \
	cli/fabric/show.c \
	cli/fabric/sweep.c \
	cli/fabric/topology.c \
	cli/fabric/verify.c \
	cli/impi.c \
	cli/kill.c \
	cli/limit.c \
	cli/main.c cli/srig.h \
	cli/placement.c cli/placement.h \
	cli/ps.c \
	cli/rows.c cli/rows.h \
	cli/site.c cli/site.h \
	cli/spawn.c \
	cli/stat.c \
	cli/step.c cli/step.h \
	cli/steps.c \
	cli/suspend.c \
	cli/target.c cli/target.h \
	cli/wait.c
srig_LDADD = libboard.la libfabric.la libagent.la libcompat.la -lslurm
