// train plants.tsv MODEL saves a classifier and prints its exact out-of-bag error.

#include <iostream>
#include <urwald/urwald.hpp>

#include "tsv.hpp"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::vector<urwald::Feature> features{
      urwald::numeric_feature("height"),
      urwald::categorical_feature("soil", {"clay", "loam", "sand"}),
      urwald::numeric_feature("rain")};
  urwald::Rows rows(features);
  const std::vector<std::string> labels = read_tsv(argv[1], rows);
  const auto examples = urwald::Examples::classification(rows, labels, features);

  urwald::Options options;
  options.trees = 20;
  options.seed = 7;
  const urwald::Forest forest = urwald::fit(examples, options);
  urwald::save(forest, argv[2]);
  std::cout << std::hexfloat << urwald::out_of_bag(forest, examples).error << '\n';
}
