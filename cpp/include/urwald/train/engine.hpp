#pragma once

#include <stdexcept>

#include "urwald/train/trainer.hpp"

namespace urwald {

URWALD_ENGINE_LINKAGE std::unique_ptr<Trainer> make_trainer(const Dataset&, const Options&,
                                                            const Execution&) {
  throw std::logic_error("training is not available");
}

}  // namespace urwald
