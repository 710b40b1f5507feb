/* The criterion of poisson_rates.py, for urwald.CompiledCriterion("rates.so", "poisson_rate"):
 *
 *   cc -O2 -shared -fPIC -I"$(python -m urwald --include-dir)" poisson_rates.c -lm -o rates.so */

#include <math.h>
#include <urwald/criteria/c_interface.h>

enum { EVENTS = URWALD_FIRST_STATISTIC, EXPOSURE };
enum { NO_EXPOSURE = 1 };

static int statistics(const void* context, double y, const double* data, double* out) {
  out[0] = y;
  out[1] = data[0];
  return data[0] > 0 ? 0 : NO_EXPOSURE;
}

static int impurity(const void* context, size_t count, size_t channels, const double* sums,
                    double* out) {
  for (size_t i = 0; i < count; ++i) {
    const double events = sums[EVENTS * count + i];
    const double rate = events / sums[EXPOSURE * count + i];
    out[i] = events > 0 ? -events * log(rate) / sums[URWALD_WEIGHT * count + i] : 0;
  }
  return 0;
}

static int leaf_value(const void* context, size_t channels, const double* sums, double* out) {
  out[0] = sums[EVENTS] / sums[EXPOSURE];
  return 0;
}

const urwald_criterion poisson_rate = {
    .version = URWALD_CRITERION_VERSION,
    .data_columns = 1,
    .statistic_count = 2,
    .leaf_width = 1,
    .statistics = statistics,
    .impurity = impurity,
    .leaf_value = leaf_value,
};
