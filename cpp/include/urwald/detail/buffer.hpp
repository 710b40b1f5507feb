#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace urwald::detail {

inline constexpr std::size_t kCacheLine = 64;

/// Aligned, uninitialised scratch space that only grows. A whole vector can be read or written from
/// any of its elements.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { reserve(size); }

  T* data() const { return data_.get(); }
  std::size_t capacity() const { return capacity_; }

  /// What the buffer held is lost if it has to grow.
  T* reserve(std::size_t size) {
    if (size > capacity_ || !data_) grow(size);
    return data();
  }

 private:
  struct Free {
    void operator()(T* data) const { ::operator delete(data, std::align_val_t{kCacheLine}); }
  };

  [[gnu::noinline]] void grow(std::size_t size) {
    size += size / 8;  // The next bag is a little larger, and fresh pages are slow.
    const std::size_t bytes = size * sizeof(T) + 2 * kCacheLine;
    data_.reset();
    capacity_ = 0;
    data_.reset(static_cast<T*>(::operator new(bytes, std::align_val_t{kCacheLine})));
    capacity_ = size;
#ifdef MADV_HUGEPAGE
    // Rows are read in no particular order, and small pages would miss the TLB at each of them.
    constexpr std::size_t kHugePage = std::size_t{1} << 21;
    void* start = data();
    if (std::size_t rest = bytes; std::align(kHugePage, kHugePage, start, rest) != nullptr) {
      madvise(start, rest / kHugePage * kHugePage, MADV_HUGEPAGE);
    }
#endif
  }

  std::unique_ptr<T, Free> data_;
  std::size_t capacity_ = 0;
};

/// Scratch arrays that are handed back in the reverse order of taking, and never move.
class Arena {
  struct Position {
    std::size_t chunks = 0;
    char* next = nullptr;
    char* end = nullptr;
  };

 public:
  /// Hands back, when it ends, everything that was taken during its life.
  class Scope {
   public:
    explicit Scope(Arena& arena) : arena_(arena), start_(arena.at_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { arena_.at_ = start_; }

   private:
    Arena& arena_;
    Position start_;
  };

  Arena() { open_chunk(0); }

  template <class T>
  T* take(std::size_t count) {
    const std::size_t bytes = (count * sizeof(T) + kCacheLine - 1) & ~(kCacheLine - 1);
    if (bytes > static_cast<std::size_t>(at_.end - at_.next)) open_chunk(bytes);
    void* taken = at_.next;
    at_.next += bytes;
    return static_cast<T*>(taken);
  }

 private:
  [[gnu::noinline]] void open_chunk(std::size_t bytes) {
    constexpr std::size_t kSmallestChunk = std::size_t{1} << 17;
    if (at_.chunks == chunks_.size()) chunks_.emplace_back();
    Buffer<char>& chunk = chunks_[at_.chunks];
    char* start = chunk.reserve(std::max(bytes, kSmallestChunk));
    at_ = {at_.chunks + 1, start, start + chunk.capacity()};
  }

  std::vector<Buffer<char>> chunks_;
  Position at_;
};

}  // namespace urwald::detail
