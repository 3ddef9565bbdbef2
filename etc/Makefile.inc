# make install never touches Slurm's configuration, and enables nothing.
FILLED_IN = etc/enable.conf etc/plugstack.conf etc/rigging-fabric.service
pkgdata_DATA = etc/enable.conf etc/plugstack.conf etc/rigging-fabric.conf
unit_DATA = etc/rigging-fabric.service
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = etc/srig.bash
dist_pkgdata_SCRIPTS = etc/removable.sh
EXTRA_DIST += $(FILLED_IN:=.in) etc/rigging-fabric.conf
CLEANFILES += $(FILLED_IN)

$(FILLED_IN): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && $(FILL_IN) $< >$@
