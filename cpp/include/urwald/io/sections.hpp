#pragma once

// The container: a header, then sections that each carry a tag, a length and a checksum. The last
// section lists the checksums of the others, so that none can be dropped, moved or replaced.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "urwald/io/crc32.hpp"
#include "urwald/io/format_error.hpp"

namespace urwald {

/// The newest version of the model format that this library reads, and the one that it writes.
inline constexpr std::uint32_t kFormatVersion = 1;

namespace detail::io {

inline constexpr std::string_view kMagic = "\x89URWALD\n";
inline constexpr std::string_view kEndTag = "DONE";
inline constexpr std::size_t kHeaderSize = kMagic.size() + sizeof kFormatVersion;
inline constexpr std::size_t kTagSize = 4;
inline constexpr std::size_t kPrefixSize = kTagSize + sizeof(std::uint64_t);
inline constexpr std::size_t kChecksumSize = sizeof(std::uint32_t);

template <class Number>
void append_number(std::string& bytes, Number number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

template <class Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  Number number;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

/// A view of one whole section.
struct Section {
  std::string_view bytes;

  std::string_view tag() const { return bytes.substr(0, kTagSize); }
  std::string_view checksum() const { return bytes.substr(bytes.size() - kChecksumSize); }
  std::string_view payload() const {
    return bytes.substr(kPrefixSize, bytes.size() - kPrefixSize - kChecksumSize);
  }

  /// Whether a reader that does not know the tag may pass over it.
  bool skippable() const { return 'a' <= bytes[0] && bytes[0] <= 'z'; }

  bool intact() const {
    return crc32(bytes.substr(0, bytes.size() - kChecksumSize)) ==
           number_at<std::uint32_t>(checksum(), 0);
  }
};

inline std::string make_header() {
  std::string header(kMagic);
  append_number(header, kFormatVersion);
  return header;
}

inline std::string make_section(std::string_view tag, std::string_view payload) {
  std::string section;
  section.reserve(kPrefixSize + payload.size() + kChecksumSize);
  section += tag;
  append_number(section, std::uint64_t{payload.size()});
  section += payload;
  append_number(section, crc32(section));
  return section;
}

inline std::string make_end_section(const std::vector<Section>& others) {
  std::string checksums;
  for (const Section& section : others) checksums += section.checksum();
  return make_section(kEndTag, checksums);
}

/// Needs only the first kHeaderSize bytes of a model.
inline void check_header(std::string_view bytes) {
  if (bytes.substr(0, kMagic.size()) != kMagic.substr(0, bytes.size())) {
    throw FormatError("this is not an urwald model, or its first bytes are damaged");
  }
  expect(bytes.size() >= kHeaderSize, "it is cut short");
  const auto version = number_at<std::uint32_t>(bytes, kMagic.size());
  expect(version != 0, "its format version is 0");
  if (version > kFormatVersion) {
    throw FormatError("the model has format version " + std::to_string(version) +
                      ", which is newer than version " + std::to_string(kFormatVersion) +
                      " that this urwald reads; upgrade urwald");
  }
}

/// Finds the sections, with the end section last. It does not look at their checksums.
inline std::vector<Section> split_sections(std::string_view bytes) {
  constexpr std::size_t kFrameSize = kPrefixSize + kChecksumSize;
  check_header(bytes);
  bytes.remove_prefix(kHeaderSize);
  std::vector<Section> sections;
  while (sections.empty() || sections.back().tag() != kEndTag) {
    expect(bytes.size() >= kFrameSize, "it is cut short");
    const auto size = number_at<std::uint64_t>(bytes, kTagSize);
    expect(size <= bytes.size() - kFrameSize, "it is cut short");
    sections.push_back({bytes.substr(0, kFrameSize + size)});
    bytes.remove_prefix(kFrameSize + size);
  }
  expect(bytes.empty(), "other bytes follow its end");
  return sections;
}

}  // namespace detail::io
}  // namespace urwald
