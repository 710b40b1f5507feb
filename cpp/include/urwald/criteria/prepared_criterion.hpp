#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "urwald/criteria/objective.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/detail/require.hpp"

namespace urwald::detail {

/// A criterion whose statistics and formulas were made for one dataset in advance.
class PreparedCriterion final : public Criterion {
 public:
  PreparedCriterion(std::string name, Objective objective)
      : name_(std::move(name)), objective_(std::move(objective)) {}

  std::string name() const override { return name_; }
  const Objective& objective() const { return objective_; }

  Objective prepare(const Dataset& data) const override {
    require(objective_.classes == 0 || objective_.classes == data.schema.total_classes(),
            "criterion '", name_, "' was prepared for another number of classes");
    return objective_;
  }

 private:
  std::string name_;
  Objective objective_;
};

/// The gain of one cut and then its parent's leaf values, as a search would get them. The sides
/// have a channel for every class or statistic.
inline std::vector<double> score_cut(const Objective& objective, Scorer& scorer, const double* left,
                                     const double* right) {
  std::vector<std::uint32_t> statistics;
  std::vector<double> parent;
  std::vector<double> lefts;
  std::vector<double> rights;
  for (std::size_t c = 0; c < kFirstStatistic + objective.width + objective.classes; ++c) {
    if (c >= kFirstStatistic) {
      if (objective.width == 0 && left[c] + right[c] == 0) continue;
      statistics.push_back(c - kFirstStatistic);
    }
    parent.push_back(left[c] + right[c]);
    lefts.insert(lefts.end(), kTile, left[c]);
    rights.insert(rights.end(), kTile, right[c]);
  }
  const std::uint32_t ends[] = {0, static_cast<std::uint32_t>(statistics.size())};
  const NodeSums node{parent.data(), statistics, ends};
  const std::int32_t ranks[kTile] = {};
  std::vector<double> results(kTile + objective.leaf_width);
  scorer.open(node);
  scorer.score({kTile, kTile, lefts.data(), rights.data(), ranks}, results.data());
  if (objective.leaf_width > 0) scorer.leaf(node, results.data() + 1);
  results.resize(1 + objective.leaf_width);
  return results;
}

}  // namespace urwald::detail
