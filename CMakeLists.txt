cmake_minimum_required(VERSION 3.25)
project(Schatten VERSION 0.1.0 DESCRIPTION "Training and comparing discrete graphical models" LANGUAGES CXX)

option(SCHATTEN_TESTS "Build the tests" ON)
option(SCHATTEN_WITH_PYTHON "Build the Python package, if Python's headers and pybind11 are found" ON)
option(SCHATTEN_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/SchattenPlugin.cmake)

add_subdirectory(framework)
add_subdirectory(plugins)
add_subdirectory(tools)
include(cmake/Install.cmake)
if(SCHATTEN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
