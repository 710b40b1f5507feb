#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/data/sparse_table.hpp"
#include "urwald/detail/buffer.hpp"
#include "urwald/detail/lists.hpp"
#include "urwald/train/feature_source.hpp"
#include "urwald/train/frame.hpp"

namespace urwald::detail {

/// The features of a SparseTable. A large node looks its rows up in each drawn feature's entries. A
/// small one, where nearly every feature is all zero, lists the entries of its rows by feature.
class SparseSource final : public FeatureSource {
 public:
  SparseSource(const SparseTable& table, const PlaneLayout& layout, std::size_t features_read,
               bool search_reads_entries)
      : table_(table),
        layout_(layout),
        search_reads_entries_(search_reads_entries),
        places_(table.rows()),
        lists_(table.scales().size(), kNoList) {
    // Looking up costs features_read x (a feature's entries) / (the share of them that are live).
    const auto entries = static_cast<double>(table.entries()) + 1;
    const auto read = static_cast<double>(features_read) * entries;
    const double affordable = std::max(std::sqrt(read), read / static_cast<double>(lists_.size()));
    most_listed_rows_ =
        static_cast<std::size_t>(affordable / 4 * static_cast<double>(table.rows()) / entries);
  }

  void open(Frame& frame) override {
    listed_ = frame.count <= most_listed_rows_;
    if (listed_) return list_entries(frame);
    note_places(frame);
  }

  Span<RankColumn> draw(Frame& frame, FeatureDraw& features, std::size_t wanted) override {
    std::uint32_t drawn[kBatch];
    const std::size_t count = features.take({drawn, wanted}, AnyFeature{});
    std::int32_t* const room = room_.reserve(count * stride(frame));
    std::size_t varied = 0;
    for (std::size_t c = 0; !listed_ && c < count; ++c) prefetch(table_.feature(drawn[c]));
    for (std::size_t c = 0; c < count; ++c) {
      const Span<const Entry> entries =
          listed_ ? by_feature_[lists_[drawn[c]]] : look_up(frame, drawn[c]);
      if (entries.empty()) continue;
      // Entries alone cost more for each feature, and nothing for each zero.
      const bool alone =
          search_reads_entries_ && frame.count > kLeastRowsForEntries + 4 * entries.size();
      columns_[varied] = load(frame, drawn[c], entries, alone, room + varied * stride(frame));
      varied += static_cast<std::size_t>(columns_[varied].varies());
    }
    return {columns_, varied};
  }

  RankColumn column(const Frame& frame, std::uint32_t feature) override {
    note_places(frame);
    return load(frame, feature, look_up(frame, feature), false, room_.reserve(stride(frame)));
  }

 private:
  using Entry = SparseTable::Entry;  // Here its index is a row's place in the node.
  static constexpr std::uint32_t kNoList = ~std::uint32_t{0};

  static std::size_t stride(const Frame& frame) { return padded(frame.count) + kPadding; }

  /// The start of a list, after which the processor follows it by itself.
  static void prefetch(Span<const Entry> entries) {
    constexpr std::size_t kPerLine = kCacheLine / sizeof(Entry);
    for (std::size_t i = 0; i < std::min(entries.size(), 8 * kPerLine); i += kPerLine) {
      __builtin_prefetch(&entries[i]);
    }
  }

  /// Numbers the node's rows above all earlier numbers, which so need no clearing.
  void note_places(const Frame& frame) {
    if (frame.count > ~end_place_) {
      std::fill(places_.begin(), places_.end(), 0);
      end_place_ = 1;
    }
    const std::uint32_t* const positions = frame.plane(layout_.positions);
    std::uint32_t* const places = places_.data();
    const auto count = static_cast<std::uint32_t>(frame.count);
    const std::uint32_t first = first_place_ = std::exchange(end_place_, end_place_ + count);
    for (std::uint32_t i = 0; i < count; ++i) places[positions[i]] = first + i;
  }

  Span<const Entry> look_up(const Frame& frame, std::uint32_t feature) {
    const std::uint32_t* const places = places_.data();
    const std::uint32_t first = first_place_;
    Entry* const found = found_.reserve(frame.count + 1);
    std::size_t count = 0;
    for (const Entry entry : table_.feature(feature)) {
      const std::uint32_t place = places[entry.index];
      found[count] = {place - first, entry.rank};
      count += static_cast<std::size_t>(place >= first);
    }
    return {found, count};
  }

  void list_entries(Frame& frame) {
    const Span<const std::uint32_t> positions(frame.plane(layout_.positions), frame.count);
    for (const std::uint32_t feature : present_) lists_[feature] = kNoList;
    present_.clear();
    for (const std::uint32_t position : positions) {
      for (const Entry entry : table_.row(position)) {
        if (lists_[entry.index] != kNoList) continue;
        lists_[entry.index] = static_cast<std::uint32_t>(present_.size());
        present_.push_back(entry.index);
      }
    }
    by_feature_.collect(present_.size(), [&](const auto& add) {
      for (std::uint32_t place = 0; place < positions.size(); ++place) {
        for (const Entry entry : table_.row(positions[place])) {
          add(lists_[entry.index], Entry{place, entry.rank});
        }
      }
    });
    frame.live.assign(present_);
    const std::vector<bool>& barred = frame.tree->barred;
    if (barred.empty()) return;
    const auto is_barred = [&](std::uint32_t feature) { return barred[feature]; };
    const Span<std::uint32_t> live = frame.live.features();
    frame.live.count = std::remove_if(live.begin(), live.end(), is_barred) - live.begin();
  }

  RankColumn load(const Frame& frame, std::uint32_t feature, Span<const Entry> entries, bool alone,
                  std::int32_t* ranks) const {
    const LevelOrder* const order = frame.tree->order_of(feature);
    RankColumn column{ranks, kMissingRank, -1};
    column.feature = feature;
    const auto note = [&](std::int32_t rank) {
      if (order != nullptr && rank >= 0) rank = order->positions[rank];
      column.low = std::min(column.low, rank & kMissingRank);
      column.high = std::max(column.high, rank);
      column.has_missing |= rank < 0;
      return rank & kMissingRank;
    };
    const std::int32_t zero = entries.size() < frame.count ? note(table_.zero_rank(feature)) : 0;
    if (alone) {
      std::int32_t* const places = ranks + padded(entries.size());
      for (std::size_t i = 0; i < entries.size(); ++i) {
        ranks[i] = note(entries[i].rank);
        places[i] = static_cast<std::int32_t>(entries[i].index);
      }
      column.places = {places, entries.size()};
      column.zero_rank = zero;
    } else {
      for (std::size_t i = 0; i < frame.count; i += kPadding)
        std::fill_n(ranks + i, kPadding, zero);
      std::fill_n(ranks + frame.count, kPadding, kMissingRank);
      for (const Entry entry : entries) ranks[entry.index] = note(entry.rank);
    }
    return column;
  }

  const SparseTable& table_;
  PlaneLayout layout_;
  bool search_reads_entries_;
  std::size_t most_listed_rows_ = 0;
  bool listed_ = false;

  std::vector<std::uint32_t> places_;  ///< By position: first_place_ + the place in the open node.
  std::uint32_t first_place_ = 0;
  std::uint32_t end_place_ = 1;
  Buffer<Entry> found_;

  std::vector<std::uint32_t> present_;  ///< The features that have entries in the open node,
  std::vector<std::uint32_t> lists_;    ///< where each of them is in that,
  Lists<Entry> by_feature_;             ///< and their entries.

  Buffer<std::int32_t> room_;
  RankColumn columns_[kBatch];
};

}  // namespace urwald::detail
