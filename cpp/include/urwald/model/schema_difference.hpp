#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "urwald/model/schema.hpp"

namespace urwald {
namespace detail {

inline std::string against(const std::string& what, const std::string& a, const std::string& b) {
  return what + ": '" + a + "' against '" + b + "'";
}

inline std::string against(const std::string& what, std::size_t a, std::size_t b) {
  return what + ": " + std::to_string(a) + " against " + std::to_string(b);
}

/// Names the first entry at which two unequal lists part.
inline std::string against(const std::string& what, const std::vector<std::string>& a,
                           const std::vector<std::string>& b) {
  const auto [x, y] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  if (x != a.end() && y != b.end()) return against(what, *x, *y);
  return what + ": only one has '" + (x != a.end() ? *x : *y) + "'";
}

inline std::string feature_difference(const Feature& a, const Feature& b, std::size_t index) {
  const std::string number = "column " + std::to_string(index);
  if (a.name != b.name) return against("the name of " + number, a.name, b.name);
  const std::string column = a.name.empty() ? number : "column '" + a.name + "'";
  const auto kind = [](const Feature& feature) -> std::string {
    if (feature.kind == FeatureKind::numeric) return "numeric";
    return feature.kind == FeatureKind::ordered ? "ordered" : "categorical";
  };
  if (a.kind != b.kind) return against("the kind of " + column, kind(a), kind(b));
  if (a.type != b.type) return against("the type of " + column, a.type, b.type);
  if (a.levels != b.levels) return against("the levels of " + column, a.levels, b.levels);
  return {};
}

}  // namespace detail

/// The first difference between two schemas in words, or nothing. Class priors do not count.
inline std::string schema_difference(const Schema& a, const Schema& b) {
  using detail::against;
  if (a.task != b.task) return "the task: classification against regression";
  if (a.features.size() != b.features.size()) {
    return against("the number of features (columns)", a.features.size(), b.features.size());
  }
  for (std::size_t j = 0; j < a.features.size(); ++j) {
    std::string found = detail::feature_difference(a.features[j], b.features[j], j);
    if (!found.empty()) return found;
  }
  if (a.outputs.size() != b.outputs.size()) {
    return against("the number of outputs", a.outputs.size(), b.outputs.size());
  }
  for (std::size_t o = 0; o < a.outputs.size(); ++o) {
    if (a.outputs[o].classes == b.outputs[o].classes) continue;
    const std::string output = a.outputs.size() > 1 ? " of output " + std::to_string(o) : "";
    return against("the classes" + output, a.outputs[o].classes, b.outputs[o].classes);
  }
  return {};
}

}  // namespace urwald
