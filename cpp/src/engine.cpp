// The one copy of the engine that the Python module, the tests and the benchmarks link.

#include "urwald/train/engine.hpp"
