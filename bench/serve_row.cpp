// serve_row MODEL ROWS: prints the least seconds a row that predict_row takes over the rows in a
// file of floats. serving.py compiles and runs it.

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <urwald/serve.hpp>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const urwald::Forest forest = urwald::load(argv[1]);
  std::vector<float> cells(std::filesystem::file_size(argv[2]) / sizeof(float));
  std::ifstream(argv[2], std::ios::binary)
      .read(reinterpret_cast<char*>(cells.data()),
            static_cast<std::streamsize>(cells.size() * sizeof(float)));
  const std::size_t columns = forest.schema.features.size();
  const auto table = urwald::Table::row_major(cells.data(), cells.size() / columns, columns);

  std::vector<double> answer(forest.width);
  auto best = std::chrono::duration<double>::max();
  double total = 0;
  for (int repeat = 0; repeat < 30; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t row = 0; row < table.rows(); ++row) {
      urwald::predict_row(forest, table, row, answer.data());
      total += answer[0];
    }
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  std::cout << best.count() / static_cast<double>(table.rows()) << ' ' << total << '\n';
}
