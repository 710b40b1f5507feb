// The searches that are written for one criterion each.

inline Doubles joined(DoublePlanes planes, std::size_t i) {
  return Doubles(shuffled<Zipped<0>>(load<Words>(planes.low + i), load<Words>(planes.high + i)));
}

// Steps on the rows of one column.
#include "urwald/split/slices.simd.hpp"
#include "urwald/split/sorted_rows.simd.hpp"
#include "urwald/split/tally_steps.simd.hpp"
// From those steps to sums by threshold.
#include "urwald/split/block_filler.simd.hpp"
#include "urwald/split/class_tags.simd.hpp"
#include "urwald/split/records.simd.hpp"
// From sums to the best cut.
#include "urwald/split/bounded_search.simd.hpp"
#include "urwald/split/class_impurity.simd.hpp"
#include "urwald/split/class_tally.simd.hpp"
#include "urwald/split/variance_tally.simd.hpp"

template <class Weight>
std::unique_ptr<Search> make_fused_search_for(const FusedSetup& setup) {
  using Gini = ClassTally<Weight, GiniImpurity>;
  using Entropy = ClassTally<Weight, EntropyImpurity>;
  using Variance = VarianceTally<std::is_integral_v<Weight>>;
  if (setup.criterion == Fused::gini) return std::make_unique<BoundedSearch<Gini>>(setup);
  if (setup.criterion == Fused::entropy) return std::make_unique<BoundedSearch<Entropy>>(setup);
  return std::make_unique<BoundedSearch<Variance>>(setup);
}

inline std::unique_ptr<Search> make_fused_search(const FusedSetup& setup) {
  return setup.whole_weights ? make_fused_search_for<std::int32_t>(setup)
                             : make_fused_search_for<double>(setup);
}
