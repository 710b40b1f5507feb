// serve MODEL TABLE prints each row's label and its exact probabilities, or its exact prediction.

#include <iostream>
#include <urwald/serve.hpp>

#include "tsv.hpp"

#ifdef _OPENMP
#error "serving must not need OpenMP"
#endif

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const urwald::Forest forest = urwald::load(argv[1]);
  urwald::Rows rows(forest.schema.features);
  read_tsv(argv[2], rows);

  const std::vector<double> answers = urwald::aggregate(forest, rows);
  std::vector<std::string> labels(rows.table().rows(), "-");
  if (forest.schema.task == urwald::Task::classification) {
    labels = urwald::predict_labels(forest, rows);
  }
  for (std::size_t row = 0; row < labels.size(); ++row) {
    std::cout << labels[row] << std::hexfloat;
    for (std::size_t k = 0; k < forest.width; ++k)
      std::cout << ' ' << answers[row * forest.width + k];
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
