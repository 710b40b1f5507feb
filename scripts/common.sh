# Sourced by the scripts beside it: stop at the first error, work from the root, prefer .venv.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH="$PWD/.venv/bin:$PATH"
export OMP_WAIT_POLICY=passive  # Tests run side by side, so idle threads must not spin.
unset PYTHONDONTWRITEBYTECODE  # Tests start many interpreters, and each would compile SciPy anew.
cores=$(nproc)
export CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}"

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

# cpp_tests FOLDER FLAGS [CMAKE OPTIONS...] builds the C++ tests, with warnings as errors, and runs them.
cpp_tests() {
  cmake -S . -B "$1" -G Ninja -DURWALD_TESTS=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
    -DCMAKE_CXX_FLAGS="$2" "${@:3}"
  cmake --build "$1"
  ctest --test-dir "$1" --output-on-failure --no-tests=error -j "$CMAKE_BUILD_PARALLEL_LEVEL"
}
