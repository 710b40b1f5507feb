#pragma once

// All of urwald. A program that only loads and predicts can include urwald/serve.hpp instead.

#include "urwald/criteria/builtin.hpp"
#include "urwald/data/examples.hpp"
#include "urwald/data/fingerprint.hpp"
#include "urwald/exchange/merge.hpp"
#include "urwald/exchange/node_arrays.hpp"
#include "urwald/inspect/imputer.hpp"
#include "urwald/inspect/neighbors.hpp"
#include "urwald/inspect/outliers.hpp"
#include "urwald/inspect/proximity.hpp"
#include "urwald/inspect/quantiles.hpp"
#include "urwald/limits.hpp"
#include "urwald/serve.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/fit.hpp"
#include "urwald/train/trainer.hpp"
#include "urwald/train/warm_start.hpp"
