cmake_minimum_required(VERSION 3.16)
project(particles CXX)

find_package(sheaf 0.2 REQUIRED COMPONENTS MPI)
set(MPI_CXX_SKIP_MPICXX TRUE)
find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(particles particles.cpp)
target_compile_features(particles PRIVATE cxx_std_20)
target_link_libraries(particles PRIVATE sheaf::sheaf MPI::MPI_CXX)
