// With the headers in a second source file, the program links only if all of them are inline.

#include <urwald/urwald.hpp>
