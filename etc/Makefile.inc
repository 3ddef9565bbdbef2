# A sample: make install never touches Slurm's own configuration.
pkgdata_DATA = etc/plugstack.conf
EXTRA_DIST += etc/plugstack.conf.in
CLEANFILES += etc/plugstack.conf

etc/plugstack.conf: etc/plugstack.conf.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && sed 's|@plugindir[@]|$(plugindir)|' $< >$@
