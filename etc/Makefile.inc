# Samples: make install never touches the configuration of Slurm or systemd.
FILLED_IN = etc/plugstack.conf etc/rigging-fabric.service
pkgdata_DATA = $(FILLED_IN) etc/rigging-fabric.conf
EXTRA_DIST += $(FILLED_IN:=.in) etc/rigging-fabric.conf
CLEANFILES += $(FILLED_IN)

$(FILLED_IN): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && \
		sed 's|@plugindir[@]|$(plugindir)|; s|@bindir[@]|$(bindir)|' $< >$@
