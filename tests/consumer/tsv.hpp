#pragma once

#include <cstddef>
#include <fstream>
#include <sstream>
#include <string>
#include <urwald/data/rows.hpp>
#include <vector>

inline std::vector<std::string> split_at_tabs(const std::string& line) {
  std::vector<std::string> fields;
  std::istringstream stream(line + '\t');
  for (std::string field; std::getline(stream, field, '\t');) fields.push_back(field);
  return fields;
}

/// Reads a file whose first line names the columns, and whose last column is the label. A cell is
/// a number if it begins with a digit, and missing if it is empty.
inline std::vector<std::string> read_tsv(const char* path, urwald::Rows& rows) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  const std::vector<std::string> names = split_at_tabs(line);
  std::vector<std::string> labels;
  while (std::getline(file, line)) {
    const std::vector<std::string> fields = split_at_tabs(line);
    std::vector<urwald::NamedCell> cells;
    for (std::size_t j = 0; j + 1 < names.size(); ++j) {
      const std::string& field = fields.at(j);
      if (field.empty()) {
        cells.emplace_back(names[j], urwald::kMissing);
      } else if ('0' <= field[0] && field[0] <= '9') {
        cells.emplace_back(names[j], std::stod(field));
      } else {
        cells.emplace_back(names[j], field);
      }
    }
    rows.add(cells);
    labels.push_back(fields.back());
  }
  return labels;
}
