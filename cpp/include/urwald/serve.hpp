#pragma once

// Loading a model and predicting with it. This includes no training code and needs no OpenMP.

#include "urwald/data/rows.hpp"
#include "urwald/io/model_file.hpp"
#include "urwald/model/depth_first.hpp"
#include "urwald/predict/decision_path.hpp"
#include "urwald/predict/predict.hpp"
#include "urwald/predict/predict_labels.hpp"
