#pragma once
// The GPU's kernels use these types too, so this includes nothing: NVRTC has no standard headers.

namespace usbone {

/// The field of a curvilinear or sector probe. Its rays leave the apex, which may lie outside
/// the frame. Angles are in radians from straight down, positive towards higher columns.
struct Fan {
  float apex_row = 0;  ///< In frame pixels.
  float apex_column = 0;
  float inner_mm = 0;  ///< From the apex to the probe's face.
  float outer_mm = 0;  ///< To the deepest echo; 0 if there is no fan.
  float first_angle = 0;
  float last_angle = 0;
};

/// Where the echoes are in a frame. By default they are found in the picture.
struct Geometry {
  enum class Kind : unsigned char {
    search,  ///< Find a linear or fan-shaped field within the rectangle.
    linear,  ///< The rectangle is the field.
    fan,     ///< `fan` is the field, as far as it lies within the rectangle.
  };
  Kind kind = Kind::search;
  int top = 0;  ///< The rectangle, in frame pixels. With no height or width it is the whole frame.
  int left = 0;
  int height = 0;
  int width = 0;
  Fan fan;
};

}  // namespace usbone
