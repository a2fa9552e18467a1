#pragma once
#include <usbone/export.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace usbone {

inline constexpr std::size_t kMaxModelBytes = std::size_t{512} << 20;

/// A model file that is missing, damaged, inconsistent or past a limit.
class USBONE_API ModelError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A checked, immutable model. Copies are cheap, and any number of threads may share one.
/// Every way of making one throws ModelError, with the cause, if the model cannot be used.
class Model {
 public:
  /// A model that is built into the library.
  USBONE_API static Model bundled(std::string_view name = "default");
  USBONE_API static std::vector<std::string> bundled_names();

  USBONE_API static Model load(const std::filesystem::path& path);
  /// From a copy of the contents of a model file.
  USBONE_API static Model from_bytes(std::string_view bytes);

  [[nodiscard]] USBONE_API const std::string& method() const;
  /// The distance between scanlines, and between samples along one. If the file limits the
  /// number of rows, a deep field gets a coarser pitch.
  [[nodiscard]] USBONE_API double pitch_mm() const;
  /// Whether it is a network with a local phase input.
  [[nodiscard]] USBONE_API bool reads_phase() const;
  /// The file's metadata, as JSON.
  [[nodiscard]] USBONE_API const std::string& description() const;
  /// The whole file.
  [[nodiscard]] USBONE_API std::string_view bytes() const;

  struct Impl;
  [[nodiscard]] const Impl& impl() const { return *impl_; }

 private:
  explicit Model(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const Impl> impl_;
};

}  // namespace usbone
