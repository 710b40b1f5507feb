#pragma once

#include <cstdint>
#include <string>

namespace urwald {

struct Dataset;
namespace detail {
struct Objective;
}

/// The criteria that have a search of their own, which the engine prefers where it applies.
enum class Fused : std::uint8_t { none, gini, entropy, squared_error };

/// What makes one split better than another. See builtin_criterion and make_criterion.
class Criterion {
 public:
  Criterion() = default;
  Criterion(const Criterion&) = delete;
  Criterion& operator=(const Criterion&) = delete;
  virtual ~Criterion() = default;

  virtual std::string name() const = 0;
  virtual Fused fused() const { return Fused::none; }

  /// Throws if the criterion does not suit the dataset. The criterion must outlive the result.
  virtual detail::Objective prepare(const Dataset& data) const = 0;
};

}  // namespace urwald
