if(TARGET urwald::urwald)
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/urwaldTargets.cmake")

if(NOT DEFINED URWALD_OPENMP OR URWALD_OPENMP)
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(urwald::urwald INTERFACE OpenMP::OpenMP_CXX)
  else()
    message(STATUS "OpenMP was not found, so urwald will run on one thread")
  endif()
endif()

if(NOT TARGET urwald::engine)
  include("${CMAKE_CURRENT_LIST_DIR}/urwaldEngine.cmake")
  urwald_add_engine("${CMAKE_CURRENT_LIST_DIR}/engine.cpp")
endif()
