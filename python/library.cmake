# Builds the C library with its own configure: from the tree above, or from an sdist's tarball.

set(tarball "${CMAKE_CURRENT_SOURCE_DIR}/library.tar.gz")
set(library_build "${CMAKE_CURRENT_BINARY_DIR}/library")

function(run_in directory)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${directory}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(configure_library)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH top)
  if(NOT EXISTS "${top}/include/sheaf.h")
    if(NOT EXISTS "${tarball}")
      message(FATAL_ERROR "pkg-config finds no sheaf, and this folder is not in sheaf's source tree.")
    endif()
    file(ARCHIVE_EXTRACT INPUT "${tarball}" DESTINATION "${CMAKE_CURRENT_BINARY_DIR}")
    set(top "${CMAKE_CURRENT_BINARY_DIR}/sheaf-${SKBUILD_PROJECT_VERSION}")
  elseif(NOT EXISTS "${top}/configure")
    run_in("${top}" sh autogen.sh)
  endif()
  file(MAKE_DIRECTORY "${library_build}")
  run_in("${library_build}" "${top}/configure" --disable-fortran --without-scalapack ${ARGN})
endfunction()

function(write_library_tarball)
  if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/PKG-INFO")
    configure_library(--without-cuda --without-mpi)
    run_in("${library_build}" make -s dist-gzip)
    file(COPY_FILE "${library_build}/sheaf-${SKBUILD_PROJECT_VERSION}.tar.gz" "${tarball}")
  endif()
endfunction()

# Afterwards pkg-config finds this build first.
function(carry_library)
  set(libdir "${library_build}/prefix/lib")
  separate_arguments(options UNIX_COMMAND "${SHEAF_CONFIGURE}")
  configure_library(${options} --disable-static --enable-shared "--prefix=${library_build}/prefix"
    "--libdir=${libdir}")
  include(ProcessorCount)
  ProcessorCount(jobs)
  if(DEFINED ENV{CMAKE_BUILD_PARALLEL_LEVEL})
    set(jobs "$ENV{CMAKE_BUILD_PARALLEL_LEVEL}")
  endif()
  run_in("${library_build}" make "-j${jobs}" install-library INSTALL_STRIP_FLAG=-s)

  # A wheel holds no links.
  file(GLOB links "${libdir}/*.so.0")
  foreach(link IN LISTS links)
    file(REAL_PATH "${link}" library)
    cmake_path(GET link FILENAME name)
    install(PROGRAMS "${library}" DESTINATION sheaf RENAME "${name}")
  endforeach()
  set(ENV{PKG_CONFIG_PATH} "${libdir}/pkgconfig:$ENV{PKG_CONFIG_PATH}")
endfunction()
