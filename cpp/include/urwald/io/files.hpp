#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace urwald::detail::io {

/// An open file. Failures are std::filesystem::filesystem_error, and name `shown`.
class File {
 public:
  File(const std::filesystem::path& path, int flags, std::filesystem::path shown,
       mode_t mode = 0666)
      : shown_(std::move(shown)) {
    if (shown_.native().find('\0') != std::string::npos) fail(EINVAL);
    descriptor_ = call([&] { return ::open(path.c_str(), flags | O_CLOEXEC, mode); });
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { ::close(descriptor_); }

  /// Appends to `bytes` until it has `size` of them or the file ends.
  void read_up_to(std::size_t size, std::string& bytes) const {
    std::size_t filled = bytes.size();
    bytes.resize(size);
    while (filled < size) {
      const auto got = call([&] { return ::read(descriptor_, &bytes[filled], size - filled); });
      if (got == 0) break;
      filled += got;
    }
    bytes.resize(filled);
  }

  void read_rest(std::string& bytes) const {
    struct stat status{};
    call([&] { return ::fstat(descriptor_, &status); });
    // A pipe does not know its size.
    for (auto size = std::max<std::size_t>(status.st_size, bytes.size()) + 1;; size *= 2) {
      read_up_to(size, bytes);
      if (bytes.size() < size) return;
    }
  }

  void write(const std::vector<std::string>& pieces) const {
    for (std::string_view rest : pieces) {
      while (!rest.empty()) {
        rest.remove_prefix(call([&] { return ::write(descriptor_, rest.data(), rest.size()); }));
      }
    }
  }

  void set_mode(mode_t mode) const {
    call([&] { return ::fchmod(descriptor_, mode); });
  }

  /// Waits for the disk. Some file systems cannot do that for a folder, and say EINVAL.
  void sync() const {
    call([&] { return ::fsync(descriptor_) == 0 || errno == EINVAL ? 0 : -1; });
  }

 private:
  [[noreturn]] void fail(int code) const {
    throw std::filesystem::filesystem_error("model file", shown_, {code, std::generic_category()});
  }

  template <class Call>
  auto call(const Call& system_call) const -> decltype(system_call()) {
    for (;;) {
      if (const auto result = system_call(); result >= 0) return result;
      if (errno != EINTR) fail(errno);
    }
  }

  std::filesystem::path shown_;
  int descriptor_ = -1;
};

/// Afterwards `path` holds all of `pieces`, or else what it held before, even if the disk fills or
/// the power fails. A link is followed, and an existing file keeps its permissions.
inline void replace_file(const std::filesystem::path& path,
                         const std::vector<std::string>& pieces) {
  namespace fs = std::filesystem;
  const fs::file_status old = fs::status(path);
  if (fs::exists(old) && !fs::is_regular_file(old)) {  // A device or a pipe must stay what it is.
    return File(path, O_WRONLY, path).write(pieces);
  }
  fs::path target = fs::absolute(path);
  while (fs::is_symlink(target)) target = target.parent_path() / fs::read_symlink(target);
  const fs::path folder = target.parent_path();
  const fs::path temporary = folder / (".urwald-" + std::to_string(std::random_device()()));

  const mode_t mode = fs::exists(old) ? static_cast<mode_t>(old.permissions()) : 0666;
  const File file(temporary, O_WRONLY | O_CREAT | O_EXCL, path, mode);
  try {
    if (fs::exists(old)) file.set_mode(mode);  // The umask does not apply here.
    file.write(pieces);
    file.sync();
    fs::rename(temporary, target);
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
  File(folder, O_RDONLY, path).sync();
}

}  // namespace urwald::detail::io
