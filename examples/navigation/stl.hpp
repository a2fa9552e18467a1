#pragma once
// Stands in for the planning software, which holds the CT's mesh.
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <usbone/mesh.hpp>
#include <utility>

/// A binary STL file's triangles, in its own coordinates, on a little-endian processor.
inline usbone::Mesh read_stl(const std::filesystem::path& path) {
  constexpr std::uintmax_t kTextBytes = 80;
  constexpr std::uintmax_t kFaceBytes = 50;
  std::ifstream file(path, std::ios::binary);
  std::uint32_t count = 0;
  file.ignore(kTextBytes).read(reinterpret_cast<char*>(&count), sizeof count);
  if (!file || std::filesystem::file_size(path) != kTextBytes + sizeof count + count * kFaceBytes) {
    throw std::runtime_error(path.string() + " is not a binary STL file");
  }
  usbone::check_face_count(count);

  std::vector<usbone::Vector3> vertices;
  std::vector<usbone::Face> faces;
  for (std::int32_t first = 0; faces.size() < count; first += 3) {
    float rows[4][3];  // The normal, and then the corners.
    file.read(reinterpret_cast<char*>(rows), sizeof rows).ignore(kFaceBytes - sizeof rows);
    for (int i = 1; i < 4; ++i) vertices.push_back({rows[i][0], rows[i][1], rows[i][2]});
    faces.push_back({first, first + 1, first + 2});
  }
  return {std::move(vertices), std::move(faces)};
}
