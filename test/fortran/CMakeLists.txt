cmake_minimum_required(VERSION 3.16)
project(module Fortran)

find_package(sheaf REQUIRED COMPONENTS Fortran)
add_executable(module module.f90)
target_link_libraries(module PRIVATE sheaf::fortran)
