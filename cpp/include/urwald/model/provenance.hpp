#pragma once

// What a forest knows of the rows that it learnt from, when its trees come from several fits.

#include <tuple>

#include "urwald/model/forest.hpp"

namespace urwald::detail {

/// Whether two forests are known to have learnt from one table and one target.
inline bool same_data(const Forest& a, const Forest& b) {
  return a.table_fingerprint != 0 && a.table_fingerprint == b.table_fingerprint &&
         a.target_fingerprint == b.target_fingerprint;
}

/// `whole` is to hold the trees of `part` too. Unless both drew their bags from the same data by
/// the same plan, it forgets its bags and its training table.
inline void keep_shared_training(Forest& whole, const Forest& part) {
  const auto fields = [](const SamplingPlan& p) {
    return std::tie(p.rows, p.bootstrap, p.sampling, p.sample_count, p.sample_share,
                    p.balance_each_bag, p.sample_weights, p.groups, p.labels, p.class_weights);
  };
  if (same_data(whole, part) && fields(whole.sampling) == fields(part.sampling)) {
    if (!whole.variance_ratio.measured()) whole.variance_ratio = part.variance_ratio;
    return;
  }
  whole.sampling = {};
  whole.variance_ratio = {};
  whole.table_fingerprint = whole.target_fingerprint = 0;
}

}  // namespace urwald::detail
