layerdir = $(pkglibdir)/impi
layer_LTLIBRARIES = gate.la
include_HEADERS += mpi/impi/layer/rigging_mpi.h
LAYER_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared -pthread -Wl,-Bsymbolic

gate_la_SOURCES = mpi/impi/layer/gate.c mpi/impi/layer/gate.h
gate_la_CPPFLAGS = $(AM_CPPFLAGS) -I.
gate_la_LDFLAGS = $(LAYER_LDFLAGS)
$(gate_la_OBJECTS): mpi-calls.h

# With no MPI here, the gate only stops a program that has one. The calls of MPI 4.1 are
# there for programs that bring a newer library of the same ABI.
CLEANFILES += mpi-calls.h
EXTRA_DIST += mpi/impi/layer/calls.awk
mpi-calls.h: mpi/impi/layer/calls.awk Makefile
	$(AM_V_GEN){ echo 'int MPI_Init(int *, char ***); int MPI_Init_thread(int *, char ***, int, int *);'; \
		echo 'int MPI_Request_get_status_all(int n, MPI_Request r[], int *, MPI_Status *);'; \
		for which in any some; do \
			echo "int MPI_Request_get_status_$$which(int n, MPI_Request r[], int *, int *, MPI_Status *);"; \
		done; \
		for flags in '$(MPICH_CFLAGS)' '$(OPENMPI_CFLAGS)'; do \
			test -z "$$flags" || echo '#include <mpi.h>' | $(CC) -E -P $$flags - || exit; \
		done; } >$@.in && $(AWK) -f $< $@.in >$@ && rm $@.in

# They take MPI's symbols from the program, and so link no MPI.
LAYER_FILES = \
	mpi/impi/layer/batch.c \
	mpi/impi/layer/blocks.c \
	mpi/impi/layer/collective.c \
	mpi/impi/layer/group.c \
	mpi/impi/layer/helper.c \
	mpi/impi/layer/large.c \
	mpi/impi/layer/layer.h \
	mpi/impi/layer/life.c \
	mpi/impi/layer/op.c \
	mpi/impi/layer/pair.c \
	mpi/impi/layer/probe.c \
	mpi/impi/layer/reduce.c \
	mpi/impi/layer/request.c \
	mpi/impi/layer/span.c \
	mpi/impi/layer/types.c

if HAVE_MPICH
layer_LTLIBRARIES += mpich.la
mpich_la_SOURCES = $(LAYER_FILES)
mpich_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPICH_CFLAGS)
mpich_la_LIBADD = libranks.la
mpich_la_LDFLAGS = $(LAYER_LDFLAGS) -export-symbols-regex '^layer_(MPI_|guard)'
endif

if HAVE_OPENMPI
layer_LTLIBRARIES += openmpi.la
openmpi_la_SOURCES = $(LAYER_FILES)
# MPI 4.1 deprecates the calls that end in _x, but older libraries of the same ABI have no others.
openmpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENMPI_CFLAGS) -DOMPI_WANT_MPI_INTERFACE_WARNING=0
openmpi_la_LIBADD = libranks.la
openmpi_la_LDFLAGS = $(LAYER_LDFLAGS) -export-symbols-regex '^layer_(MPI_|guard)'
endif
