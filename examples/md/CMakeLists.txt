cmake_minimum_required(VERSION 3.16)
project(md CXX)

find_package(sheaf 0.4 REQUIRED COMPONENTS MPI)
set(MPI_CXX_SKIP_MPICXX TRUE)
find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(md md.cpp)
target_compile_features(md PRIVATE cxx_std_20)
target_link_libraries(md PRIVATE sheaf::sheaf MPI::MPI_CXX)

# The Makefile passes the command that compiled sheaf's kernels, which is known to work here.
if(CUDA_COMPILE)
    separate_arguments(compile UNIX_COMMAND "${CUDA_COMPILE}")
    separate_arguments(libraries UNIX_COMMAND "${CUDA_LIBS}")
    add_custom_command(OUTPUT atoms.o DEPENDS atoms.cu atoms.hpp VERBATIM
        COMMAND ${compile} -fPIC -c -o atoms.o "${CMAKE_CURRENT_SOURCE_DIR}/atoms.cu")
    target_sources(md PRIVATE atoms.o)
    target_compile_definitions(md PRIVATE MD_WITH_CUDA)
    target_link_libraries(md PRIVATE ${libraries})
endif()
