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

  static double gain_scale(const Sums<double>& parent) { return parent.weight; }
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

/// Half the Poisson deviance. Its statistics are the targets less the least of them in the node, so
/// that large counts which differ little lose nothing. A leaf may not predict a rate of 0.
struct Poisson : OfWeights {
  template <class T>
  T gain(const Sums<T>& left, const Sums<T>& right, const Sums<T>& parent) const {
    T total = 0;
    for (std::size_t k = 0; k < parent.size(); ++k) {
      const T events = parent[k] + parent.weight * parent.origin(k);
      const T rate = events / parent.weight;
      const T share = parent[k] / events;
      const T fall = deviance(left[k], left.weight * rate, share) +
                     deviance(right[k], right.weight * rate, share);
      const T least =
          min(left[k] + left.weight * parent.origin(k), right[k] + right.weight * parent.origin(k));
      total += where(min(least, min(left.weight, right.weight) * rate) > 0, fall,
                     -std::numeric_limits<double>::infinity());
    }
    return total / static_cast<double>(parent.size());
  }

  /// Rounding in the sums reaches a gain of 0 only through its square.
  static double gain_scale(const Sums<double>& parent) {
    double total = 0;
    for (std::size_t k = 0; k < parent.size(); ++k) {
      if (parent[k] == 0) continue;
      total += parent[k] * (parent[k] / (parent[k] + parent.weight * parent.origin(k)));
    }
    return 1e-14 * total / static_cast<double>(parent.size());
  }

  /// expected x (r log r - r + 1), for a side with r times the parent's rate. `share` is the part
  /// of that rate which is above the origin. Near r = 1 the terms cancel, and a series serves.
  template <class T>
  static T deviance(T above, T expected, T share) {
    const T relative = above / expected;
    const T r = max(relative + (1 - share), std::numeric_limits<double>::min());
    const T d = relative - share;
    const T tail = 1. / 20 - d * (1. / 30 - d * (1. / 42 - d * (1. / 56)));
    const T series = d * d * (1. / 2 - d * (1. / 6 - d * (1. / 12 - d * tail)));
    return expected * where(abs(d) < 1. / 64, series, r * log(r) - (r - 1));
  }
};

}  // namespace urwald::detail::formulas
