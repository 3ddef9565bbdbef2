# The man pages are put together from the manual, the public headers and srig's own help.
MANUAL = $(wildcard $(srcdir)/docs/*.md)
doc_DATA = $(MANUAL)

if WITH_MAN
PAGES = \
	docs/man/srig.1 \
	docs/man/pmgr_collective.3 \
	docs/man/rigging_impi.3 \
	docs/man/rigging_mpi.3 \
	docs/man/rigging_pmi.3 \
	docs/man/rigging-fabric.conf.5 \
	docs/man/rigging.conf.5 \
	docs/man/slurm-rigging.7
nodist_man_MANS = $(PAGES)
CLEANFILES += $(PAGES)

docs/man/srig.1: $(bin_PROGRAMS)
$(PAGES): %: %.md $(MANUAL) $(include_HEADERS) Makefile $(wildcard $(srcdir)/docs/man/*.awk) \
		docs/man/page.sh
	$(AM_V_GEN)$(MKDIR_P) docs/man && LOWDOWN='$(LOWDOWN)' SRIG=./srig DOCDIR='$(docdir)' \
		$(srcdir)/docs/man/page.sh $< '$(PACKAGE_STRING)' >$@.in && \
		$(FILL_IN) $@.in >$@ && rm $@.in
endif
