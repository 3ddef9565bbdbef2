EXTRA_DIST += tests/scale/confirm.sh tests/scale/growth.sh

# Its own loop, streams, sockets and credentials keep those of the libraries from being linked.
EXTRA_PROGRAMS += scale-model
CLEANFILES += scale-model
scale_model_SOURCES = \
	tests/scale/host.h \
	tests/scale/loop.c \
	tests/scale/main.c \
	tests/scale/meter.c \
	tests/scale/network.c \
	tests/scale/ranks.c tests/scale/ranks.h \
	tests/scale/step.c tests/scale/step.h \
	tests/scale/warden.c tests/scale/warden.h \
	$(PLAY)
scale_model_LDADD = libagent.la
scale_model_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc \
	-Wl,--wrap=reallocarray,--wrap=strdup,--wrap=free

if HAVE_CHECK
check_PROGRAMS += scale-model
TESTS += tests/scale/growth.sh
endif
