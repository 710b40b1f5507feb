include(FetchContent)
set(INSTALL_GTEST OFF)
FetchContent_Declare(googletest
  GIT_REPOSITORY https://github.com/google/googletest.git
  GIT_TAG release-1.12.1
  FIND_PACKAGE_ARGS NAMES GTest)
FetchContent_MakeAvailable(googletest)

enable_testing()
file(GLOB tests CONFIGURE_DEPENDS tests/cpp/*_test.cpp)
foreach(source ${tests})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE urwald::engine GTest::gtest_main GTest::gmock)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
