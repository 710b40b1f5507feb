#pragma once

// Short forms of fit() for a table of numbers. Examples adds names, levels, weights and groups.

#include "urwald/data/examples.hpp"
#include "urwald/train/trainer.hpp"

namespace urwald {

/// `labels` is a container of text, numbers or enums, one for each row.
template <class Labels>
Forest fit_classifier(const Table& table, const Labels& labels, const Options& options = {},
                      const Execution& execution = {}) {
  return fit(Examples::classification(table, labels), options, execution);
}

template <class Values>
Forest fit_regressor(const Table& table, const Values& values, const Options& options = {},
                     const Execution& execution = {}) {
  return fit(Examples::regression(table, values), options, execution);
}

}  // namespace urwald
