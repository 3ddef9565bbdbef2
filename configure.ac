AC_PREREQ([2.69])
AC_INIT([slurm-rigging], [0.1.0])
AC_CONFIG_SRCDIR([spank/rigging.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

dnl NEED_MODULE(PREFIX, MODULE, DEBIAN-PACKAGE, RPM-PACKAGE)
AC_DEFUN([NEED_MODULE], [PKG_CHECK_MODULES([$1], [$2], [],
    [AC_MSG_ERROR([$2 is missing: install $3 (Debian) or $4 (RPM)])])])

AC_CHECK_HEADER([slurm/spank.h], [],
    [AC_MSG_ERROR([slurm/spank.h is missing: install libslurm-dev (Debian) or slurm-devel (RPM),
or give CPPFLAGS=-I/prefix/of/slurm/include])])
NEED_MODULE([EVENT], [libevent_core >= 2.1], [libevent-dev], [libevent-devel])
NEED_MODULE([MUNGE], [munge], [libmunge-dev], [munge-devel])
NEED_MODULE([BPF], [libbpf >= 1.1], [libbpf-dev], [libbpf-devel])
NEED_MODULE([JANSSON], [jansson >= 2.13], [libjansson-dev], [jansson-devel])
NEED_MODULE([SMARTCOLS], [smartcols], [libsmartcols-dev], [libsmartcols-devel])
NEED_MODULE([HWLOC], [hwloc >= 2.1], [libhwloc-dev], [hwloc-devel])
NEED_MODULE([PMIX], [pmix >= 4.2], [libpmix-dev], [pmix-devel])
dnl Its headers' macros would not pass our warnings.
PMIX_CFLAGS=$(echo " $PMIX_CFLAGS" | sed 's| -I| -isystem |g')
AC_CHECK_HEADERS([slurm/pmi.h slurm/pmi2.h], [],
    [AC_MSG_ERROR([Slurm's PMI headers are missing: install libpmi0-dev and libpmi2-0-dev (Debian)
or slurm-devel (RPM)])])
AC_CHECK_HEADER([uthash.h], [],
    [AC_MSG_ERROR([uthash.h is missing: install uthash-dev (Debian) or uthash-devel (RPM)])])

AC_ARG_VAR([CLANG], [the compiler for BPF programs])
AC_CHECK_PROG([CLANG], [clang], [clang])
AS_IF([test -z "$CLANG"], [AC_MSG_ERROR([clang is missing: install clang])])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_WITH([plugindir],
    [AS_HELP_STRING([--with-plugindir=DIR],
        [where the plugins go: one of Slurm's PluginDir @<:@LIBDIR/slurm@:>@])],
    [plugindir=$withval], [plugindir='${libdir}/slurm'])
AC_SUBST([plugindir])

WARNINGS="-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wwrite-strings -Wvla"
WARNINGS="$WARNINGS -Wstrict-prototypes -Wmissing-prototypes -Wpointer-arith"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WARNINGS])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile mpi/pmgr/client/pmgr_collective.pc])
AC_OUTPUT
