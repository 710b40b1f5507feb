#pragma once

// A model keeps class labels and levels as text, spelt so that Python reads them too.

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <vector>

#include "urwald/detail/require.hpp"
#include "urwald/model/schema.hpp"

namespace urwald::detail {

template <class Label>
inline constexpr bool kIsText = std::is_convertible_v<const Label&, std::string_view>;

/// The NumPy type that holds such labels.
template <class Label>
constexpr const char* label_type() {
  static_assert(kIsText<Label> || std::is_arithmetic_v<Label> || std::is_enum_v<Label>,
                "a label must be text, a number or an enum");
  if (kIsText<Label>) return "str";
  if (std::is_same_v<Label, bool>) return "bool";
  if (std::is_floating_point_v<Label>) return sizeof(Label) == 4 ? "float32" : "float64";
  return std::is_unsigned_v<Label> && sizeof(Label) == 8 ? "uint64" : "int64";
}

template <class Label>
std::string label_to_text(const Label& label) {
  if constexpr (kIsText<Label>) {
    return std::string(label);
  } else if constexpr (std::is_enum_v<Label>) {
    return std::to_string(static_cast<std::int64_t>(label));
  } else if constexpr (std::is_same_v<Label, bool>) {
    return label ? "True" : "False";
  } else {
    std::array<char, 48> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), label).ptr};
  }
}

/// The label that `text` spells, if Label can hold it exactly.
template <class Label>
std::optional<Label> label_from_text(std::string_view text) {
  if constexpr (kIsText<Label>) {
    return Label(text);
  } else if constexpr (std::is_enum_v<Label> || std::is_same_v<Label, bool>) {
    const auto number = label_from_text<std::int64_t>(text);
    if (!number || static_cast<std::int64_t>(static_cast<Label>(*number)) != *number) return {};
    return static_cast<Label>(*number);
  } else {
    if (text == "True" || text == "False") return static_cast<Label>(text == "True");
    Label label{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), label);
    const std::string_view rest = text.substr(end - text.data());
    if (error != std::errc() || !(rest.empty() || rest == ".0")) return {};
    return label;
  }
}

/// The classes of a classifier with one output, as Label.
template <class Label>
std::vector<Label> classes_as(const Schema& schema) {
  require(schema.task == Task::classification && schema.outputs.size() == 1,
          "labels need a classifier with one output");
  std::vector<Label> classes;
  for (const std::string& text : schema.outputs[0].classes) {
    const std::optional<Label> label = label_from_text<Label>(text);
    require(label.has_value(), "the class '", text, "' does not fit the type of these labels");
    classes.push_back(*label);
  }
  return classes;
}

}  // namespace urwald::detail
