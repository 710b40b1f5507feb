#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "urwald/criteria/criterion.hpp"

namespace urwald {

inline std::shared_ptr<const Criterion> builtin_criterion(std::string_view name) {
  struct Named final : Criterion {
    Named(std::string_view name, Fused kind) : text(name), kind(kind) {}
    std::string name() const override { return text; }
    Fused fused() const override { return kind; }
    std::string text;
    Fused kind;
  };
  if (name == "gini") return std::make_shared<Named>(name, Fused::gini);
  if (name == "entropy" || name == "log_loss") return std::make_shared<Named>(name, Fused::entropy);
  if (name == "squared_error") return std::make_shared<Named>(name, Fused::squared_error);
  throw std::invalid_argument("unknown criterion '" + std::string(name) + "'");
}

}  // namespace urwald
