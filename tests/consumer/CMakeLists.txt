# A user's project. It takes urwald from a checkout if URWALD_SOURCE names one.
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES CXX)

if(URWALD_SOURCE)
  add_subdirectory(${URWALD_SOURCE} urwald)
else()
  find_package(urwald 0.1 REQUIRED)
endif()
add_compile_options(-Wall -Wextra -Werror)

add_executable(serve serve.cpp)
target_link_libraries(serve PRIVATE urwald::serial)

add_executable(train train.cpp second.cpp)
target_link_libraries(train PRIVATE urwald::urwald)

# The tests put further programs into their copy of this project.
file(GLOB programs programs/*.cpp)
foreach(program ${programs})
  cmake_path(GET program STEM name)
  add_executable(${name} ${program})
  target_link_libraries(${name} PRIVATE urwald::engine)
endforeach()
