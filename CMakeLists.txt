cmake_minimum_required(VERSION 3.24)
project(urwald VERSION 0.1.0 LANGUAGES CXX)

option(URWALD_OPENMP "Run on several threads" ON)
option(URWALD_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})
option(URWALD_PYTHON "Build the Python module" OFF)
option(URWALD_TESTS "Build the C++ tests" OFF)
option(URWALD_BENCHMARKS "Build the micro-benchmarks" OFF)

add_library(urwald_serial INTERFACE)
add_library(urwald::serial ALIAS urwald_serial)
target_include_directories(urwald_serial INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
target_compile_features(urwald_serial INTERFACE cxx_std_17)
# A fused multiply-add rounds differently, and one seed must give one model everywhere.
target_compile_options(urwald_serial INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)

add_library(urwald INTERFACE)
add_library(urwald::urwald ALIAS urwald)
target_link_libraries(urwald INTERFACE urwald_serial)
if(URWALD_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    # The installed package looks for OpenMP again, since the user's compiler may be another.
    target_link_libraries(urwald INTERFACE $<BUILD_INTERFACE:OpenMP::OpenMP_CXX>)
  else()
    message(WARNING "OpenMP was not found, so urwald will run on one thread")
  endif()
endif()

include(cmake/urwaldEngine.cmake)
urwald_add_engine(${PROJECT_SOURCE_DIR}/cpp/src/engine.cpp)
if(PROJECT_IS_TOP_LEVEL)
  target_compile_options(urwald_engine PUBLIC -Wall -Wextra)
endif()

if(URWALD_INSTALL)
  include(cmake/install.cmake)
endif()

if(URWALD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${sources})
  target_link_libraries(_core PRIVATE urwald::engine)
  install(TARGETS _core DESTINATION .)
endif()

if(URWALD_TESTS)
  include(cmake/tests.cmake)
endif()

if(URWALD_BENCHMARKS)
  add_subdirectory(bench)
endif()
