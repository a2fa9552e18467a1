#pragma once
#include <memory>
#include <usbone/parameters.hpp>

#include "core/check.hpp"
#include "core/pool.hpp"

namespace usbone::detail {

class ModelFile;

namespace device {
class Planner;
template <class T>
struct Image;
}  // namespace device

/// The working memory of one method in one segmenter.
class Classifier {
 public:
  virtual ~Classifier() = default;

  /// Makes room for any grid up to this size, whatever it shows.
  virtual void reserve(int rows, int columns, Pool& pool) = 0;

  /// Scores each pixel of the scanline grid; both images are planes. Returns the factor that
  /// turns the scores into probabilities, or 0, with `scores` arbitrary, if no echo could be bone.
  virtual float classify(In image, Out scores, Pool& pool) = 0;
};

/// What a model file holds for its method. Immutable, and outlives its classifiers.
class Method {
 public:
  virtual ~Method() = default;
  [[nodiscard]] virtual std::unique_ptr<Classifier> make_classifier() const = 0;

  /// Appends the GPU's launches that take the scanline grid to probabilities.
  virtual void plan(device::Planner& planner, const device::Image<float>& image,
                    const device::Image<float>& to) const = 0;
};

}  // namespace usbone::detail
