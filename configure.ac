AC_PREREQ([2.71])
AC_INIT([slurm-rigging], [0.1.0])
AC_CONFIG_SRCDIR([spank/rigging.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC([gcc-16 gcc])
dnl Clang builds the fuzzers.
AC_CHECK_DECL([__clang__], [], [
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[static_assert(__GNUC__ >= 16);]])], [],
        [AC_MSG_ERROR([$CC is not GCC 16 or later: install that, and name it with CC=])])
    dnl Structures cross sockets whole, and their padding must not carry root's stack.
    AC_SUBST([GCC_CFLAGS], [-fzero-init-padding-bits=all])])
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
NEED_MODULE([INIH], [inih], [libinih-dev], [inih-devel])
AC_CHECK_HEADER([csv.h], [],
    [AC_MSG_ERROR([csv.h is missing: install libcsv-dev (Debian) or libcsv-devel (RPM)])])

dnl TRANSPORT(NAME, CONDITIONAL, LIBRARY, FUNCTION, PACKAGES)
AC_DEFUN([TRANSPORT], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out the transport that needs lib$3])])
    have_transport=no
    AS_IF([test "$with_$1" != no], [AC_CHECK_LIB([$3], [$4], [have_transport=yes])])
    AS_IF([test "$have_transport$with_$1" = noyes], [AC_MSG_ERROR([lib$3 is missing: install $5])])
    AS_IF([test "$have_transport" = yes], [AC_DEFINE([$2], [1]) transports="$transports $1"],
        [AC_DEFINE([$2], [0])])
    AM_CONDITIONAL([$2], [test "$have_transport" = yes])])

TRANSPORT([infiniband], [WITH_INFINIBAND], [ibmad], [mad_build_pkt],
    [libibmad-dev and libibumad-dev (Debian) or rdma-core-devel (RPM)])
TRANSPORT([omnipath], [WITH_OMNIPATH], [opamgt], [omgt_pa_get_port_stats2],
    [libopamgt-dev (Debian) or opa-libopamgt-devel (RPM)])
TRANSPORT([ethtool], [WITH_ETHTOOL], [mnl], [mnl_socket_open2],
    [libmnl-dev (Debian) or libmnl-devel (RPM)])
AC_ARG_VAR([OPAMGT_CFLAGS], [C compiler flags for libopamgt])
: ${OPAMGT_CFLAGS="-isystem /usr/include/opamgt -DIB_STACK_OPENIB"}

AC_ARG_VAR([CLANG], [the compiler for BPF programs])
AC_CHECK_PROGS([CLANG], [clang-22 clang])
AS_IF([echo 'static_assert(true);' | $CLANG -target bpf -std=gnu23 -fsyntax-only -x c - 2>&AS_MESSAGE_LOG_FD], [],
    [AC_MSG_ERROR([a clang that knows C23 is missing: install clang-22 (Debian) or clang (RPM)])])

dnl The layer of --impi is built for each MPI that is here.
PKG_CHECK_MODULES([MPICH], [mpich], [have_mpich=yes], [have_mpich=no])
PKG_CHECK_MODULES([OPENMPI], [ompi-c], [have_openmpi=yes], [have_openmpi=no])
MPICH_CFLAGS=$(printf '%s\n' $MPICH_CFLAGS | sed -n 's|^-I|-isystem |p' | xargs)
OPENMPI_CFLAGS=$(printf '%s\n' $OPENMPI_CFLAGS | sed -n 's|^-I|-isystem |p' | xargs)
AM_CONDITIONAL([HAVE_MPICH], [test "$have_mpich" = yes])
AM_CONDITIONAL([HAVE_OPENMPI], [test "$have_openmpi" = yes])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_WITH([man], [AS_HELP_STRING([--without-man], [leave out the man pages, which need lowdown])])
AC_ARG_VAR([LOWDOWN], [the converter from Markdown to man pages])
AC_CHECK_PROG([LOWDOWN], [lowdown], [lowdown])
AS_IF([test "$with_man" != no && test -z "$LOWDOWN"],
    [AC_MSG_ERROR([lowdown is missing: install lowdown, or give --without-man])])
AM_CONDITIONAL([WITH_MAN], [test "$with_man" != no])

dnl DIRECTORY(OPTION, VARIABLE, DEFAULT, HELP)
AC_DEFUN([DIRECTORY], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=PATH], [$4])], [$2=$withval], [$2=$3])
    AS_CASE([$$2], [/* | '$'*], [], [AC_MSG_ERROR([--with-$1 takes an absolute path])])
    AC_SUBST([$2])])

dnl Slurm keeps its plugins beside its library. A --prefix that leaves them out is obeyed.
AC_MSG_CHECKING([for Slurm's plugins])
slurm_plugins=
for place in $(printf '%s\n' $LDFLAGS | sed -n 's/^-L//p') \
        $(dirname "$($CC -print-file-name=libslurm.so)"); do
    for it in "$place/slurm-wlm" "$place/slurm"; do
        AS_IF([test -z "$slurm_plugins" && test -f "$it/auth_munge.so"],
            [slurm_plugins=$(cd "$it" && pwd -P)])
    done
done
AC_MSG_RESULT([${slurm_plugins:-not found}])
AS_CASE([$prefix:$slurm_plugins],
    [NONE:/* | "$prefix:${prefix%/}"/*], [usual_plugindir=$slurm_plugins],
    [usual_plugindir='${libdir}/slurm'])

DIRECTORY([plugindir], [plugindir], [$usual_plugindir],
    [where the plugins go @<:@beside Slurm's, or LIBDIR/slurm if those are outside --prefix@:>@])
DIRECTORY([slurm-confdir], [slurmconfdir], [/etc/slurm],
    [where rigging.conf is looked for @<:@/etc/slurm@:>@])
DIRECTORY([fabric-conf], [fabricconf], ['${slurmconfdir}/rigging-fabric.conf'],
    [the fabric's configuration @<:@rigging-fabric.conf, in that directory@:>@])
DIRECTORY([systemdsystemunitdir], [unitdir], ['${prefix}/lib/systemd/system'],
    [where the sweeper's unit goes @<:@PREFIX/lib/systemd/system@:>@])

WARNINGS="-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wwrite-strings -Wvla"
WARNINGS="$WARNINGS -Wstrict-prototypes -Wmissing-prototypes -Wpointer-arith"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WARNINGS])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile mpi/pmgr/client/pmgr_collective.pc mpi/impi/client/rigging_impi.pc])
AC_OUTPUT

dnl It may name libdir, which names exec_prefix, which names prefix.
shown=$plugindir
for it in libdir exec_prefix prefix; do eval "shown=\"$shown\""; done
AC_MSG_NOTICE([plugins go in: $shown])
AS_IF([test "$plugindir" != "$slurm_plugins"],
    [AC_MSG_NOTICE([  for --mpi=auto and pmgr, that must be part of PluginDir in slurm.conf])])
AC_MSG_NOTICE([fabric transports:${transports:- none}])
AC_MSG_NOTICE([--impi joins MPICH: $have_mpich; Open MPI: $have_openmpi])
