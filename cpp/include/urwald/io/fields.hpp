#pragma once

// Everything in a forest but its trees. Each list of fields serves both directions: `io` is a
// FieldWriter over a const object, or a FieldReader.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "urwald/io/columns.hpp"
#include "urwald/model/forest.hpp"

namespace urwald::detail::io {

template <class Io, class Record>
void record_fields(Io& io, Record& record) {
  using Type = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<Type, Feature>) {
    io(record.name, record.kind, record.levels, record.type);
  } else if constexpr (std::is_same_v<Type, Output>) {
    io(record.classes, record.type, record.prior);
  } else if constexpr (std::is_same_v<Type, Schema>) {
    io(record.task, record.features, record.outputs);
  } else if constexpr (std::is_same_v<Type, SamplingPlan>) {
    io(record.rows, record.bootstrap, record.sampling, record.sample_count, record.sample_share,
       record.balance_each_bag, record.sample_weights, record.groups, record.labels,
       record.class_weights);
  } else if constexpr (std::is_same_v<Type, VarianceRatio>) {
    io(record.estimate, record.noise);
  } else {
    static_assert(std::is_same_v<Type, Forest>);
    io(record.width, record.estimates_target, record.criterion, record.aggregation,
       record.tie_break, record.tree_scores, record.seed, record.table_fingerprint,
       record.target_fingerprint);
  }
}

using Metadata = std::map<std::string, std::string>;

class FieldWriter {
 public:
  template <class... Fields>
  void operator()(const Fields&... fields) {
    (write(fields), ...);
  }

  std::string finish() && { return std::move(out_).finish(); }

 private:
  void write(bool value) { out_.flag(value); }
  void write(double value) { out_.word(bit_cast<std::uint64_t>(value)); }
  void write(const std::string& text) { out_.bytes(text); }

  void write(const Metadata& entries) {
    out_.whole(entries.size());
    for (const auto& [key, value] : entries) (*this)(key, value);
  }

  template <class Item>
  void write(const std::vector<Item>& items) {
    out_.whole(items.size());
    if constexpr (std::is_class_v<Item>) {
      for (const Item& item : items) write(item);
    } else if constexpr (std::is_same_v<Item, double>) {
      write_reals(out_, items.size(), [&](std::size_t i) { return items[i]; });
    } else {
      write_numbers(out_, items.size(), [&](std::size_t i) { return items[i]; });
    }
  }

  template <class Field>
  void write(const Field& field) {
    if constexpr (std::is_class_v<Field>) {
      record_fields(*this, field);
    } else if constexpr (sizeof field == sizeof(std::uint64_t)) {
      out_.word(field);
    } else {
      out_.whole(static_cast<std::uint64_t>(field));
    }
  }

  BitWriter out_;
};

class FieldReader {
 public:
  explicit FieldReader(std::string_view payload) : in_(payload) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (read(fields), ...);
  }

 private:
  void read(bool& value) { value = in_.flag(); }
  void read(double& value) { value = bit_cast<double>(in_.word()); }
  void read(std::string& text) { text = in_.bytes(); }

  void read(Metadata& entries) {
    for (std::size_t count = in_.length(); count > 0; --count) {
      std::string key;
      read(key);
      read(entries[key]);
    }
  }

  template <class Item>
  void read(std::vector<Item>& items) {
    items.resize(std::is_class_v<Item> ? in_.length() : in_.room_for(in_.whole()));
    if constexpr (std::is_class_v<Item>) {
      for (Item& item : items) read(item);
    } else if constexpr (std::is_same_v<Item, double>) {
      read_reals(in_, items);
    } else {
      read_numbers(in_, items.size(), kAnyNumber, [&](std::size_t i, Item n) { items[i] = n; });
    }
  }

  template <class Field>
  void read(Field& field) {
    if constexpr (std::is_class_v<Field>) {
      record_fields(*this, field);
    } else if constexpr (sizeof field == sizeof(std::uint64_t)) {
      field = in_.word();
    } else {
      const std::uint64_t value = in_.whole();
      expect(value <= low_mask(8 * sizeof field), "a number is too large");
      field = static_cast<Field>(value);
    }
  }

  BitReader in_;
};

template <class Record>
std::string write_fields(const Record& record) {
  FieldWriter writer;
  writer(record);
  return std::move(writer).finish();
}

}  // namespace urwald::detail::io
