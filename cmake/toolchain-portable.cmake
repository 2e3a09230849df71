# This machine's compiler against glibc 2.28, in the sysroot that `scripts/package-sysroot portable` makes.
get_filename_component(GPUMETER_BUNDLE ${CMAKE_CURRENT_LIST_DIR}/../.tools/sysroot-portable/usr ABSOLUTE)
set(CMAKE_SYSROOT ${GPUMETER_BUNDLE}/x86_64-conda-linux-gnu/sysroot)
set(CMAKE_FIND_ROOT_PATH ${GPUMETER_BUNDLE})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(ENV{PKG_CONFIG_LIBDIR} ${GPUMETER_BUNDLE}/lib/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${GPUMETER_BUNDLE}/..)

# Without -B, Debian's gcc finds its own glibc's start files and libraries before the sysroot's.
set(CMAKE_C_FLAGS_INIT "-isystem ${GPUMETER_BUNDLE}/include -B${CMAKE_SYSROOT}/usr/lib64")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${GPUMETER_BUNDLE}/lib -Wl,-rpath-link,${GPUMETER_BUNDLE}/lib:${CMAKE_SYSROOT}/lib64")
