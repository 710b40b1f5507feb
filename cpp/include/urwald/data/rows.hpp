#pragma once

// Tables built cell by cell, from the names of columns and levels.

#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "urwald/data/labels.hpp"
#include "urwald/data/table.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/detail/span.hpp"
#include "urwald/model/schema.hpp"

namespace urwald {

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

inline Feature numeric_feature(std::string name) {
  return {std::move(name), FeatureKind::numeric, {}, ""};
}

inline Feature categorical_feature(std::string name, std::vector<std::string> levels) {
  return {std::move(name), FeatureKind::categorical, std::move(levels), "string"};
}

/// `levels` go from lowest to highest.
inline Feature ordered_feature(std::string name, std::vector<std::string> levels) {
  return {std::move(name), FeatureKind::ordered, std::move(levels), "string"};
}

/// A column's name with a number, a level or kMissing. It keeps its own copy of both.
struct NamedCell {
  template <class Value>
  NamedCell(std::string name, const Value& value) : column(std::move(name)) {
    if constexpr (detail::kIsText<Value>) {
      text = std::string(value);
    } else {
      number = static_cast<double>(value);
    }
  }

  std::string column;
  std::optional<std::string> text;
  double number = kMissing;
};

/// Owns rows that have the given features, such as `forest.schema.features`.
class Rows {
 public:
  explicit Rows(const std::vector<Feature>& features) {
    for (const Feature& feature : features) {
      detail::require(!feature.name.empty(), "the columns have no names; use a Table");
      detail::require(places_.emplace(feature.name, columns_.size()).second, "column '",
                      feature.name, "' appears twice");
      columns_.emplace_back(feature);
    }
  }

  /// Adds a row that names each column once, in any order. An unknown level counts as missing.
  /// A row that is refused leaves the others as they were.
  Rows& add(Span<const NamedCell> cells) {
    std::vector<std::optional<double>> row(columns_.size());
    for (const NamedCell& cell : cells) {
      const auto place = places_.find(cell.column);
      detail::require(place != places_.end(), "column '", cell.column, "' is unknown");
      detail::require(!row[place->second], "column '", cell.column, "' appears twice");
      row[place->second] = columns_[place->second].encode(cell);
    }
    for (const auto& [name, place] : places_) {
      detail::require(row[place].has_value(), "column '", name,
                      "' is absent; pass urwald::kMissing for a missing value");
    }
    cells_.resize((rows_ + 1) * row.size());
    for (std::size_t j = 0; j < row.size(); ++j) cells_[rows_ * row.size() + j] = *row[j];
    ++rows_;
    return *this;
  }

  Rows& add(std::initializer_list<NamedCell> cells) {
    return add(Span<const NamedCell>(cells.begin(), cells.size()));
  }

  /// Drops the rows and keeps the look-up tables, for the next request.
  void clear() { rows_ = 0; }

  /// Valid until the rows change.
  Table table() const { return Table::row_major(cells_.data(), rows_, columns_.size()); }
  operator Table() const { return table(); }

 private:
  class Encoder {
   public:
    explicit Encoder(const Feature& feature)
        : numeric_(feature.kind == FeatureKind::numeric),
          text_levels_(!feature.levels.empty() &&
                       (feature.type.empty() || feature.type == "string")) {
      for (std::size_t i = 0; i < feature.levels.size(); ++i) {
        by_text_.emplace(feature.levels[i], i);
        const auto number = detail::label_from_text<double>(feature.levels[i]);
        if (number && !std::isnan(*number)) by_number_.emplace(*number, i);
      }
    }

    double encode(const NamedCell& cell) const {
      if (!cell.text) {
        if (numeric_ || std::isnan(cell.number)) return cell.number;
        detail::require(!text_levels_, "column '", cell.column,
                        "' holds the names of levels, not a number such as ", cell.number);
        return index_in(by_number_, cell.number);
      }
      if (text_levels_ || (!numeric_ && by_text_.empty())) return index_in(by_text_, *cell.text);
      const auto number = detail::label_from_text<double>(*cell.text);
      detail::require(!numeric_ && number.has_value(), "column '", cell.column,
                      "' holds numbers, not text such as '", *cell.text, "'");
      return std::isnan(*number) ? kMissing : index_in(by_number_, *number);
    }

   private:
    template <class Key>
    static double index_in(const std::map<Key, std::size_t>& levels, const Key& key) {
      const auto found = levels.find(key);
      return found == levels.end() ? kMissing : static_cast<double>(found->second);
    }

    bool numeric_;
    bool text_levels_;
    std::map<std::string, std::size_t> by_text_;
    std::map<double, std::size_t> by_number_;
  };

  std::map<std::string, std::size_t> places_;
  std::vector<Encoder> columns_;
  std::vector<double> cells_;
  std::size_t rows_ = 0;
};

}  // namespace urwald
