include(FetchContent)
include(GoogleTest)
set(INSTALL_GTEST OFF)
FetchContent_Declare(googletest
  GIT_REPOSITORY https://github.com/google/googletest.git
  GIT_TAG release-1.12.1
  FIND_PACKAGE_ARGS NAMES GTest)
FetchContent_MakeAvailable(googletest)

file(GLOB tests CONFIGURE_DEPENDS tests/cpp/*_test.cpp)
set(test_libraries urwald::engine GTest::gtest_main GTest::gmock)

# One translation unit, since most of a file's compile time goes to the headers that all include.
add_executable(all_tests ${tests})
target_link_libraries(all_tests PRIVATE ${test_libraries})
set_target_properties(all_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
enable_testing()
gtest_discover_tests(all_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# For work on one area, each file is also a target of its own name.
foreach(source ${tests})
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE ${test_libraries})
endforeach()
