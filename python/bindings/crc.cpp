#include "convert.hpp"

namespace usbone::python {
namespace {

/// OpenIGTLink's CRC-64 (ECMA-182, unreflected), sixteen bytes at a time.
std::uint64_t crc64(std::uint64_t crc, const std::uint8_t* bytes, std::size_t count) {
  static constexpr auto kTables = [] {
    std::array<std::array<std::uint64_t, 256>, 16> tables{};
    for (std::uint64_t byte = 0; byte < 256; ++byte) {
      std::uint64_t value = byte << 56;
      for (auto& table : tables) {
        for (int bit = 0; bit < 8; ++bit) value = value << 1 ^ ((value >> 63) * 0x42F0E1EBA9EA3693);
        table[byte] = value;
      }
    }
    return tables;
  }();
  for (; count >= 16; count -= 16, bytes += 16) {
    std::uint64_t next = 0;
    for (int i = 8; i < 16; ++i) next ^= kTables[15 - i][bytes[i]];
    for (int i = 0; i < 8; ++i) next ^= kTables[15 - i][(crc >> (56 - 8 * i) & 255) ^ bytes[i]];
    crc = next;
  }
  for (; count > 0; --count) crc = crc << 8 ^ kTables[0][crc >> 56 ^ *bytes++];
  return crc;
}

}  // namespace

void bind_crc(py::module_& module) {
  module.def("crc64", [](const Array<std::uint8_t>& bytes) {
    return unlocked([&] { return crc64(0, bytes.data(), bytes.size()); });
  });
}

}  // namespace usbone::python
