#pragma once
#include <span>
#include <string_view>

namespace usbone::detail {

struct BundledModel {
  std::string_view name;
  const char* begin;
  const char* end;
};

/// The files of models/, the default first. CMake writes the definition from bundled.cpp.in.
std::span<const BundledModel> bundled_models();

}  // namespace usbone::detail
