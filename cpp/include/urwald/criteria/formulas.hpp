#pragma once

// The built-in criteria that are functions of sums, by the contract of make_criterion. With several
// outputs, each is the mean over them.

#include <cstddef>
#include <limits>

#include "urwald/criteria/sums.hpp"

namespace urwald::detail::formulas {

struct OfWeights {
  static constexpr bool kReadsCount = false;
};

struct Gini : OfWeights {
  template <class T>
  T impurity(const Sums<T>& s) const {
    T unequal = 0;
    for (std::size_t k = 0; k < s.size(); ++k) unequal += s[k] * (s.weight - s[k]);
    return unequal / (s.weight * s.weight * static_cast<double>(s.outputs()));
  }
};

struct Entropy : OfWeights {
  template <class T>
  T impurity(const Sums<T>& s) const {
    T bits = 0;
    for (std::size_t k = 0; k < s.size(); ++k) {
      const T p = s.mean(k);
      bits -= where(p > 0, p * log2(p), 0);
    }
    return bits / static_cast<double>(s.outputs());
  }
};

/// The squared Hellinger distance between the ways in which two classes spread over the sides
/// (Cieslak and Chawla 2008), as a mean over all pairs of classes. It ignores the classes' sizes.
struct Hellinger : OfWeights {
  template <class T>
  T gain(const Sums<T>& left, const Sums<T>& right, const Sums<T>& parent) const {
    T distance = 0;
    for (std::size_t output = 0; output < parent.outputs(); ++output) {
      const std::size_t classes = parent.start(output + 1) - parent.start(output);
      if (classes < 2) continue;
      T left_roots = 0;
      T right_roots = 0;
      for (std::size_t k = parent.start(output); k < parent.start(output + 1); ++k) {
        left_roots += sqrt(left[k] / parent[k]);
        right_roots += sqrt(right[k] / parent[k]);
      }
      // Over the pairs of K unit vectors, the squared distances add up to K² - |their sum|².
      const auto k = static_cast<double>(classes);
      distance += (k * k - (left_roots * left_roots + right_roots * right_roots)) / (k * (k - 1));
    }
    return parent.weight * max(distance, 0) / static_cast<double>(parent.outputs());
  }
};

/// Its statistics are the targets, centred in the node.
struct SquaredError : OfWeights {
  template <class T>
  T gain(const Sums<T>& left, const Sums<T>& right, const Sums<T>& parent) const {
    T squares = 0;
    for (std::size_t k = 0; k < parent.size(); ++k) {
      const T gap = left.mean(k) - right.mean(k);
      squares += gap * gap;
    }
    return squares * left.weight *
           (right.weight / (parent.weight * static_cast<double>(parent.size())));
  }
};

/// Half the Poisson deviance. Its statistics are the targets. A leaf may not predict a rate of 0.
struct Poisson : OfWeights {
  template <class T>
  T gain(const Sums<T>& left, const Sums<T>& right, const Sums<T>& parent) const {
    T total = 0;
    for (std::size_t k = 0; k < parent.size(); ++k) {
      const T rate = parent.mean(k);
      const T fall = left[k] * log(left.mean(k) / rate) + right[k] * log(right.mean(k) / rate);
      total +=
          where(min(left[k], right[k]) > 0, max(fall, 0), -std::numeric_limits<double>::infinity());
    }
    return total / static_cast<double>(parent.size());
  }
};

}  // namespace urwald::detail::formulas
