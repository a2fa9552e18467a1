#include "model/model_file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

namespace usbone::detail {
namespace {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr int kFormatVersion = 3;
// A fuzzer could never get past the checksum.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr bool kChecksumMatters = false;
#else
constexpr bool kChecksumMatters = true;
#endif
constexpr std::size_t kMaxHeaderBytes = std::size_t{16} << 20;

template <class T>
constexpr std::string_view kTypeName = std::is_same_v<T, float>           ? "F32"
                                       : std::is_same_v<T, std::int32_t>  ? "I32"
                                       : std::is_same_v<T, std::uint32_t> ? "U32"
                                                                          : "U16";

struct Tensor {
  std::string type;
  std::vector<std::size_t> shape;
  std::string_view data;
};

/// zlib's CRC-32, eight bytes at a time.
std::uint32_t crc32(std::uint32_t crc, std::string_view bytes) {
  static constexpr auto kTables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> tables{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t value = byte;
      for (auto& table : tables) {
        for (int bit = 0; bit < 8; ++bit) value = value >> 1 ^ ((value & 1) * 0xEDB88320U);
        table[byte] = value;
      }
    }
    return tables;
  }();
  crc = ~crc;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
    for (int i = 0; i < 8; ++i) crc ^= kTables[7 - i][word >> (8 * i) & 255];
  }
  for (const char byte : bytes) crc = crc >> 8 ^ kTables[0][(crc ^ byte) & 255];
  return ~crc;
}

/// Widens an IEEE half-precision number. NaN and infinity both become infinity.
float from_half(std::uint16_t half) {
  const std::uint32_t magnitude = half & 0x7FFFU;
  const float value = magnitude >= 0x7C00 ? std::numeric_limits<float>::infinity()
                      : magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24F
                                          : std::bit_cast<float>((magnitude << 13) + (112U << 23));
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) | (half & 0x8000U) << 16);
}

Json parse_object(std::string_view text, const char* what) {
  Json parsed = Json::parse(text, nullptr, false);
  if (!parsed.is_object()) fail("its ", what, " is not a JSON object; the file is corrupt");
  return parsed;
}

std::vector<std::size_t> sizes(const Json& entry, const char* key, const std::string& name) {
  const auto list = entry.find(key);
  const auto is_size = [](const Json& item) { return item.is_number_unsigned(); };
  if (list == entry.end() || !list->is_array() || !std::ranges::all_of(*list, is_size)) {
    fail("tensor '", name, "' has no valid ", key);
  }
  return list->get<std::vector<std::size_t>>();
}

Tensor locate(const std::string& name, const Json& entry, std::string_view data) {
  const auto offsets = sizes(entry, "data_offsets", name);
  const auto type = entry.find("dtype");
  if (offsets.size() != 2 || offsets[0] > offsets[1] || type == entry.end() || !type->is_string()) {
    fail("tensor '", name, "' is badly described");
  }
  if (offsets[1] > data.size()) fail("it is truncated: tensor '", name, "' runs past its end");
  return {*type, sizes(entry, "shape", name), data.substr(offsets[0], offsets[1] - offsets[0])};
}

}  // namespace

struct ModelFile::Contents {
  std::string text;
  Json description;
  std::map<std::string, Tensor> tensors;

  [[nodiscard]] const Json& at(const std::string& path, bool (Json::*is)() const noexcept,
                               const char* kind) const {
    const Json::json_pointer pointer(path);
    if (!description.contains(pointer)) fail("its description lacks ", path);
    const Json& value = description.at(pointer);
    if (!(value.*is)()) fail(path, " must be ", kind, ", got ", value.type_name());
    return value;
  }
};

ModelFile::ModelFile(std::string_view bytes) : contents_(std::make_unique<Contents>()) {
  std::uint64_t header_size = 0;
  if (bytes.size() <= sizeof header_size) fail("it is truncated: only ", bytes.size(), " bytes");
  std::memcpy(&header_size, bytes.data(), sizeof header_size);
  bytes.remove_prefix(sizeof header_size);
  if (bytes[0] != '{' || header_size > kMaxHeaderBytes) {
    fail("it is not a safetensors file with a header of at most ", kMaxHeaderBytes >> 20, " MB");
  }
  if (header_size > bytes.size()) fail("it is truncated: its header runs past its end");
  const Json header = parse_object(bytes.substr(0, header_size), "header");
  bytes.remove_prefix(header_size);

  const Json::json_pointer ours("/__metadata__/usbone");
  if (!header.contains(ours) || !header.at(ours).is_string()) {
    fail("it has no 'usbone' metadata, so it is not a model of this library");
  }
  contents_->text = header.at(ours);
  contents_->description = parse_object(contents_->text, "description");
  const double version = number("/format_version");
  if (version < 1 || version > kFormatVersion || version != std::floor(version)) {
    fail("it has format version ", version, ", and this library reads versions up to ",
         kFormatVersion);
  }

  std::size_t claimed = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    claimed += (contents_->tensors[name] = locate(name, entry, bytes)).data.size();
  }
  if (claimed != bytes.size()) {
    fail("its tensors claim ", claimed, " of its ", bytes.size(), " bytes; the file is corrupt");
  }
  std::uint32_t crc = crc32(0, contents_->text);
  for (const auto& [name, entry] : contents_->tensors) {
    if (name != "checksum") crc = crc32(crc, entry.data);
  }
  if (crc != tensor<std::uint32_t>("checksum", {1})[0] && kChecksumMatters) {
    fail("its checksum does not match; the file is corrupt");
  }
}

ModelFile::~ModelFile() = default;

const std::string& ModelFile::description() const { return contents_->text; }

bool ModelFile::has(const std::string& path) const {
  return contents_->description.contains(Json::json_pointer(path));
}

std::string ModelFile::text(const std::string& path) const {
  return contents_->at(path, &Json::is_string, "text");
}

double ModelFile::number(const std::string& path, double low, double high) const {
  const double value = contents_->at(path, &Json::is_number, "a number");
  check_between(path.c_str(), value, low, high);
  return value;
}

int ModelFile::integer(const std::string& path, int low, int high) const {
  const double value = number(path, low, high);
  if (value != std::floor(value)) fail(path, " must be a whole number, got ", value);
  return static_cast<int>(value);
}

bool ModelFile::flag(const std::string& path) const {
  return contents_->at(path, &Json::is_boolean, "true or false");
}

int ModelFile::choice(const std::string& path,
                      std::initializer_list<std::string_view> choices) const {
  const std::string value = text(path);
  const auto* found = std::ranges::find(choices, value);
  if (found == choices.end()) {
    std::string all;
    for (const std::string_view name : choices) all.append(all.empty() ? "" : " or ").append(name);
    fail(path, " must be ", all, ", got '", value, "'");
  }
  return static_cast<int>(found - choices.begin());
}

int ModelFile::count(const std::string& path) const {
  return static_cast<int>(contents_->at(path, &Json::is_array, "a list").size());
}

std::vector<double> ModelFile::numbers(const std::string& path) const {
  std::vector<double> values(count(path));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = number(path + "/" + std::to_string(i));
  return values;
}

template <class T>
std::vector<T> ModelFile::tensor(const std::string& name,
                                 std::initializer_list<std::size_t> shape) const {
  const auto found = contents_->tensors.find(name);
  if (found == contents_->tensors.end()) fail("it lacks tensor '", name, "'");
  const Tensor& entry = found->second;
  const bool is_half = std::is_same_v<T, float> && entry.type == "F16";
  if (entry.type != kTypeName<T> && !is_half) {
    fail("tensor '", name, "' must be of type ", kTypeName<T>, ", got ", entry.type);
  }
  const auto fits = [](std::size_t wanted, std::size_t size) {
    return wanted == kAnySize || wanted == size;
  };
  const std::size_t item = is_half ? 2 : sizeof(T);
  auto size =
      static_cast<double>(item);  // A double cannot wrap round, and is exact where it matters.
  for (const std::size_t side : entry.shape) size *= static_cast<double>(side);
  if (!std::ranges::equal(shape, entry.shape, fits) ||
      size != static_cast<double>(entry.data.size())) {
    fail("tensor '", name, "' has the wrong shape");
  }
  std::vector<T> values(entry.data.size() / item);
  if (!is_half) std::ranges::copy(entry.data, reinterpret_cast<char*>(values.data()));
  for (std::size_t i = 0; is_half && i < values.size(); ++i) {
    std::uint16_t half = 0;
    std::memcpy(&half, &entry.data[2 * i], sizeof half);
    values[i] = static_cast<T>(from_half(half));
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::ranges::all_of(values, [](T value) { return std::isfinite(value); })) {
      fail("tensor '", name, "' contains NaN or infinite values");
    }
  }
  return values;
}

using Shape = std::initializer_list<std::size_t>;
template std::vector<float> ModelFile::tensor(const std::string&, Shape) const;
template std::vector<std::int32_t> ModelFile::tensor(const std::string&, Shape) const;
template std::vector<std::uint16_t> ModelFile::tensor(const std::string&, Shape) const;

}  // namespace usbone::detail
