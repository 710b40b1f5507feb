#pragma once

// Finds out which parts of the contract of make_criterion a struct has.

#include <array>
#include <cstddef>
#include <type_traits>

#include "urwald/criteria/sums.hpp"

namespace urwald::detail::contract {

template <class Always, template <class...> class Expression, class... Arguments>
struct Compiles : std::false_type {};
template <template <class...> class Expression, class... Arguments>
struct Compiles<std::void_t<Expression<Arguments...>>, Expression, Arguments...> : std::true_type {
};

template <template <class...> class Expression, class... Arguments>
inline constexpr bool kHas = Compiles<void, Expression, Arguments...>::value;

template <class T>
const T& a();

template <class Rule, class Number>
using Impurity = decltype(Number(a<Rule>().impurity(a<Sums<Number>>())));
template <class Rule, class Number>
using Gain =
    decltype(Number(a<Rule>().gain(a<Sums<Number>>(), a<Sums<Number>>(), a<Sums<Number>>())));
template <class Rule>
using Statistics = decltype(a<Rule>().statistics(TrainingRow{}));
template <class Rule>
using LeafValue = decltype(a<Rule>().leaf_value(a<Sums<double>>()));
template <class Rule>
using GainScale = decltype(a<Rule>().gain_scale(a<Sums<double>>()));
template <class Rule>
using ReadsCount = decltype(Rule::kReadsCount);

// A member with the right name and the wrong signature must not be taken for an absent one. Its
// name is ambiguous in a class that also derives from Names, whatever the signature.
struct Names {
  int statistics, leaf_value;
};
template <class Rule>
struct WithNames : Rule, Names {};
template <class Rule>
using NoStatistics = decltype(&WithNames<Rule>::statistics);
template <class Rule>
using NoLeafValue = decltype(&WithNames<Rule>::leaf_value);

template <template <class...> class Absent, class Rule>
constexpr bool names() {
  if constexpr (std::is_final_v<Rule>) {
    return false;
  } else {
    return !kHas<Absent, Rule>;
  }
}

/// How many doubles a result holds; 0 if it is neither a double nor a std::array of them.
template <class T>
inline constexpr std::size_t kDoublesIn = std::is_same_v<T, double> ? 1 : 0;
template <std::size_t N>
inline constexpr std::size_t kDoublesIn<std::array<double, N>> = N;

template <template <class...> class Expression, class Rule>
constexpr std::size_t width_of() {
  if constexpr (kHas<Expression, Rule>) {
    return kDoublesIn<Expression<Rule>>;
  } else {
    return 0;
  }
}

template <class Rule>
constexpr bool reads_count() {
  if constexpr (kHas<ReadsCount, Rule>) {
    return Rule::kReadsCount;
  } else {
    return true;
  }
}

template <class Rule, class Number>
inline constexpr bool kScores = kHas<Impurity, Rule, Number> || kHas<Gain, Rule, Number>;

}  // namespace urwald::detail::contract
