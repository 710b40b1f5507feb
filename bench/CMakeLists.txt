include(FetchContent)
set(BENCHMARK_ENABLE_TESTING OFF)
set(BENCHMARK_ENABLE_INSTALL OFF)
FetchContent_Declare(benchmark
  GIT_REPOSITORY https://github.com/google/benchmark.git
  GIT_TAG v1.7.1
  FIND_PACKAGE_ARGS 1.7)
FetchContent_MakeAvailable(benchmark)

file(GLOB benchmarks CONFIGURE_DEPENDS cpp/*_bench.cpp)
foreach(source ${benchmarks})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE urwald::engine benchmark::benchmark_main)
endforeach()
