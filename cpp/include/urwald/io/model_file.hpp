#pragma once

// A forest as bytes and as a file. docs/format.md gives the layout.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/execution.hpp"
#include "urwald/io/consistency.hpp"
#include "urwald/io/fields.hpp"
#include "urwald/io/files.hpp"
#include "urwald/io/format_error.hpp"
#include "urwald/io/sections.hpp"
#include "urwald/io/tree_reader.hpp"
#include "urwald/io/tree_writer.hpp"
#include "urwald/model/forest.hpp"

namespace urwald {
namespace detail::io {

inline constexpr std::string_view kTreeTag = "TREE";

/// Calls `visit(tag, record)` for each section that is not a tree.
template <class MaybeConstForest, class Visit>
void for_each_record(MaybeConstForest& forest, const Visit& visit) {
  visit("SCHM", forest.schema);
  visit("FRST", forest);
  visit("bags", forest.sampling);
  visit("half", forest.variance_ratio);
  visit("meta", forest.metadata);
}

/// The header and the sections, to be written one after another.
inline std::vector<std::string> encode(const Forest& forest, const Execution& execution) {
  check_stored_forest(forest);
  std::vector<std::string> pieces{make_header()};
  for_each_record(forest, [&](std::string_view tag, const auto& record) {
    pieces.push_back(make_section(tag, write_fields(record)));
  });
  const std::size_t first_tree = pieces.size();
  pieces.resize(first_tree + forest.trees.size());
  std::vector<TreeWriter> writers(thread_count(execution), TreeWriter(forest));
  parallel_for(forest.trees.size(), execution, [&](std::size_t i, const Worker& worker) {
    pieces[first_tree + i] =
        make_section(kTreeTag, writers[worker.index()].write(*forest.trees[i], worker));
  });
  std::vector<Section> sections;
  for (std::size_t i = 1; i < pieces.size(); ++i) sections.push_back({pieces[i]});
  pieces.push_back(make_end_section(sections));
  return pieces;
}

inline void verify_checksums(const std::vector<Section>& sections, const Execution& execution) {
  parallel_for(sections.size(), execution, [&](std::size_t i, const Worker&) {
    expect(sections[i].intact(), "a checksum does not match");
  });
  expect(sections.back().bytes == make_end_section({sections.begin(), sections.end() - 1}),
         "the list of checksums does not match the sections");
}

/// Safe on any sections, whether or not their checksums have been verified.
inline Forest decode(const std::vector<Section>& sections, const Execution& execution) {
  Forest forest;
  std::vector<std::string_view> trees;
  for (const Section& section : sections) {
    bool known = section.tag() == kTreeTag || section.tag() == kEndTag;
    if (section.tag() == kTreeTag) trees.push_back(section.payload());
    for_each_record(forest, [&](std::string_view tag, auto& record) {
      if (tag != section.tag()) return;
      FieldReader(section.payload())(record);
      known = true;
    });
    if (!known && !section.skippable()) {
      throw FormatError("the model needs a section that only a newer urwald reads; upgrade urwald");
    }
  }
  forest.trees.resize(trees.size());
  check_stored_forest(forest);
  std::vector<TreeReader> readers(thread_count(execution), TreeReader(forest));
  parallel_for(trees.size(), execution, [&](std::size_t i, const Worker& worker) {
    forest.trees[i] = std::make_shared<const Tree>(readers[worker.index()].read(trees[i], worker));
  });
  return forest;
}

}  // namespace detail::io

/// The model's bytes: the same on any platform and any number of threads.
inline std::string to_bytes(const Forest& forest, const Execution& execution = {}) {
  const std::vector<std::string> pieces = detail::io::encode(forest, execution);
  std::size_t size = 0;
  for (const std::string& piece : pieces) size += piece.size();
  std::string bytes;
  bytes.reserve(size);
  for (const std::string& piece : pieces) bytes += piece;
  return bytes;
}

/// Throws FormatError unless `bytes` is a whole, valid model.
inline Forest from_bytes(std::string_view bytes, const Execution& execution = {}) {
  const std::vector<detail::io::Section> sections = detail::io::split_sections(bytes);
  detail::io::verify_checksums(sections, execution);
  return detail::io::decode(sections, execution);
}

/// Writes the model atomically and durably. Throws std::filesystem::filesystem_error if that
/// fails, and leaves an earlier file as it was.
inline void save(const Forest& forest, const std::filesystem::path& path,
                 const Execution& execution = {}) {
  detail::io::replace_file(path, detail::io::encode(forest, execution));
}

/// Throws FormatError, or std::filesystem::filesystem_error if the file cannot be read.
inline Forest load(const std::filesystem::path& path, const Execution& execution = {}) {
  const detail::io::File file(path, O_RDONLY, path);
  std::string bytes;
  file.read_up_to(detail::io::kHeaderSize, bytes);
  detail::io::check_header(bytes);  // Before reading what may be a huge file of another kind.
  file.read_rest(bytes);
  return from_bytes(bytes, execution);
}

}  // namespace urwald
