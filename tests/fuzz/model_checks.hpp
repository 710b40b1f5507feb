#pragma once

#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "urwald/io/model_file.hpp"
#include "urwald/model/depth_first.hpp"
#include "urwald/predict/predict.hpp"

namespace urwald {

/// Loads a model as if its checksums were right, and says whether it was accepted. One that is
/// accepted must save, load again unchanged, and predict or refuse to.
inline bool load_and_use(std::string_view bytes) {
  const Execution serial{1, {}};
  Forest forest;
  try {
    forest = detail::io::decode(detail::io::split_sections(bytes), serial);
  } catch (const FormatError&) {
    return false;
  }
  const std::string saved = to_bytes(forest, serial);
  if (to_bytes(from_bytes(saved, serial), serial) != saved) {
    throw std::logic_error("a model changed when it was saved and loaded");
  }

  for (const auto& tree : forest.trees) {
    if (Tree(tree->draft()).size() != depth_first_ids(*tree).size()) {
      throw std::logic_error("a tree changed when it was unpacked");
    }
  }

  std::vector<double> cells;
  for (const double cell : {0.0, 1.0, 2.5, -1e300, std::numeric_limits<double>::quiet_NaN()}) {
    cells.insert(cells.end(), forest.schema.features.size(), cell);
  }
  const Table table = Table::row_major(cells.data(), 5, forest.schema.features.size());
  try {
    aggregate(forest, table, serial);
    if (forest.schema.task == Task::classification) predict_classes(forest, table, serial);
  } catch (const std::invalid_argument&) {
    // Valid parts need not make sense together, such as votes in regression.
  }
  return true;
}

}  // namespace urwald
