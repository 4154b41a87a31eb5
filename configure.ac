AC_INIT([oprec], [0.1.0])
AC_CONFIG_SRCDIR([libsample/base/error.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB

dnl OPREC_NEED(VARIABLE, HEADER, FUNCTION, LIBS, DEBIAN-PACKAGE, FEDORA-PACKAGE)
dnl Sets VARIABLE_LIBS, or notes what to install. VARIABLE_LIBS=... on the command line overrides LIBS.
AC_DEFUN([OPREC_PROBE], [
  AC_ARG_VAR([$1_LIBS], [linker flags for the library that has $3])
  : "${$1_LIBS:=$4}"
  oprec_saved_libs=$LIBS
  LIBS="$$1_LIBS $LIBS"
  oprec_found=no
  AC_CHECK_HEADER([$2], [AC_CHECK_FUNC([$3], [oprec_found=yes])])
  LIBS=$oprec_saved_libs])
AC_DEFUN([OPREC_NEED], [
  OPREC_PROBE([$1], [$2], [$3], [$4])
  AS_IF([test $oprec_found = no], [oprec_missing="$oprec_missing
  $2 and $4: install $5 (Debian, Ubuntu) or $6 (Fedora)"])])

dnl OPREC_WANT(VARIABLE, HEADER, FUNCTION, LIBS, DEBIAN-PACKAGE, OPTION, FEATURE)
dnl Also defines HAVE_VARIABLE. Without the library the build goes on, less that feature.
AC_DEFUN([OPREC_WANT], [
  AC_ARG_WITH([$6], [AS_HELP_STRING([--without-$6], [build without $7])])
  oprec_found=no
  AS_IF([test "x$with_$6" != xno], [OPREC_PROBE([$1], [$2], [$3], [$4])])
  AS_IF([test $oprec_found = yes], [AC_DEFINE([HAVE_$1], [1], [Build with $7.])],
        [test "x$with_$6" = xyes], [oprec_missing="$oprec_missing
  $2 and $4: install $5 (Debian, Ubuntu)"],
        [$1_LIBS=; oprec_absent="$oprec_absent
  $7 (needs $5)"])
  AM_CONDITIONAL([HAVE_$1], [test $oprec_found = yes])])

OPREC_NEED([ZLIB], [zlib.h], [deflate], [-lz], [zlib1g-dev], [zlib-devel])
OPREC_NEED([POPT], [popt.h], [poptGetContext], [-lpopt], [libpopt-dev], [popt-devel])
OPREC_NEED([PFM], [perfmon/pfmlib.h], [pfm_initialize], [-lpfm], [libpfm4-dev], [libpfm-devel])
OPREC_NEED([BFD], [bfd.h], [bfd_init], [-lbfd], [binutils-dev], [binutils-devel])
OPREC_NEED([OPCODES], [dis-asm.h], [disassembler], [-lopcodes $BFD_LIBS], [binutils-dev], [binutils-devel])
dnl Debian keeps libiberty's headers in a folder of their own; Fedora and RHEL do not.
oprec_demangle_h=demangle.h
AC_CHECK_HEADERS([demangle.h libiberty/demangle.h], [oprec_demangle_h=$ac_header; break])
OPREC_NEED([IBERTY], [$oprec_demangle_h], [cplus_demangle], [-liberty], [libiberty-dev], [binutils-devel])
OPREC_NEED([ELF], [gelf.h], [elf_begin], [-lelf], [libelf-dev], [elfutils-libelf-devel])
OPREC_NEED([DW], [elfutils/libdw.h], [dwarf_getcfi_elf], [-ldw], [libdw-dev], [elfutils-devel])
OPREC_NEED([JANSSON], [jansson.h], [json_dumpf], [-ljansson], [libjansson-dev], [jansson-devel])
OPREC_NEED([PROTOBUF], [protobuf-c/protobuf-c.h], [protobuf_c_message_pack], [-lprotobuf-c],
           [libprotobuf-c-dev], [protobuf-c-devel])
AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [oprec_missing="$oprec_missing
  protoc-c: install protobuf-c-compiler"])

OPREC_WANT([CURSES], [curses.h], [wget_wch], [-lncursesw -ltinfo], [libncurses-dev], [curses], [oprep --browse and --live])
OPREC_WANT([LZMA], [lzma.h], [lzma_code], [-llzma], [liblzma-dev], [lzma], [MiniDebugInfo])
OPREC_WANT([ZSTD], [zstd.h], [ZSTD_decompressStream], [-lzstd], [libzstd-dev], [zstd], [compressed perf.data])
OPREC_WANT([DEFLATE], [libdeflate.h], [libdeflate_zlib_decompress], [-ldeflate], [libdeflate-dev], [libdeflate],
           [the faster reading of recordings])

dnl cmocka is kept out of config.h, so that installing it does not have everything compiled again.
OPREC_PROBE([CMOCKA], [cmocka_pbc.h], [_cmocka_run_group_tests], [-lcmocka])
AS_IF([test $oprec_found = no], [CMOCKA_LIBS=; oprec_absent="$oprec_absent
  unit tests (needs libcmocka-dev)"])
AM_CONDITIONAL([HAVE_CMOCKA], [test $oprec_found = yes])

dnl The static archives of libbfd and libelf need these, on the systems that have them.
AC_CHECK_LIB([sframe], [sframe_decode], [ARCHIVE_LIBS=-lsframe])
AC_CHECK_LIB([zstd], [ZSTD_decompress], [ARCHIVE_LIBS="$ARCHIVE_LIBS -lzstd"])
AC_SUBST([ARCHIVE_LIBS])

dnl Python's frames are read on x86-64 and arm64: by BPF too, if clang can compile that.
AC_CHECK_DECL([__x86_64__], [BPF_ARCH=x86], [AC_CHECK_DECL([__AARCH64EL__], [BPF_ARCH=arm64], [BPF_ARCH=])])
AC_SUBST([BPF_ARCH])
AC_ARG_VAR([BPF_CC], [the clang that compiles BPF programs])
AC_CHECK_PROGS([BPF_CC], [clang])
AS_IF([test -z "$BPF_ARCH" || ! $BPF_CC -target bpf -fsyntax-only -x c /dev/null 2>/dev/null], [with_bpf=no])
OPREC_WANT([BPF], [bpf/libbpf.h], [libbpf_bpf_prog_type_str], [-lbpf], [libbpf-dev and clang, on x86-64 or arm64], [bpf],
           [attaching to Python])

dnl libdebuginfod brings libcurl and its dozens of libraries: oprep loads it only when asked to.
AC_CHECK_HEADERS([elfutils/debuginfod.h], [], [oprec_absent="$oprec_absent
  debuginfod (needs libdebuginfod-dev)"])
AC_SEARCH_LIBS([dlopen], [dl])

dnl oprep loads a shared libopcodes only to disassemble, by the name that linking it would have used.
AC_CHECK_TOOL([READELF], [readelf], [false])
oprec_saved_libs=$LIBS
LIBS="$OPCODES_LIBS $LIBS"
AC_LINK_IFELSE([AC_LANG_CALL([], [disassembler])],
  [oprec_soname=$($READELF -d conftest$EXEEXT | sed -n 's/.*NEEDED.*\(libopcodes.*\).$/\1/p')])
LIBS=$oprec_saved_libs
AS_IF([test -n "$oprec_soname"], [AC_DEFINE_UNQUOTED([OPCODES_SONAME], ["$oprec_soname"], [The shared libopcodes.])])

dnl binutils 2.39 gave the disassembler a second, styled printer.
AC_CHECK_TYPES([enum disassembler_style], [], [], [[#include <dis-asm.h>]])

AS_IF([test -n "$oprec_missing"], [AC_MSG_ERROR([missing:$oprec_missing])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AS_IF([test -n "$oprec_absent"], [AC_MSG_NOTICE([building without:$oprec_absent])])
