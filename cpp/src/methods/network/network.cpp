#include "methods/network/network.hpp"

#include "methods/network/runner.hpp"
#include "model/model_file.hpp"
#include "phase/local_phase.hpp"

namespace usbone::detail {
namespace {

class NetworkClassifier final : public Classifier {
 public:
  explicit NetworkClassifier(const Network& network) : network_(network) {}

  void reserve(int rows, int columns, Pool& pool) override {
    if (network_.graph.uses_phase) {
      local_phase_.reserve(rows, columns, {network_.pitch_mm, network_.pitch_mm}, network_.phase,
                           pool);
    }
    runner_.reserve(network_.graph, rows, columns, pool);
  }

  float classify(In image, Out scores, Pool& pool) override {
    LocalPhase::Result phase{};
    if (network_.graph.uses_phase) {
      phase =
          local_phase_.compute(image, {network_.pitch_mm, network_.pitch_mm}, network_.phase, pool);
    }
    runner_.run(network_.graph, {image, 1.0F / 255}, {phase.plane, phase.scale}, scores, pool);
    return 1;
  }

 private:
  const Network& network_;
  LocalPhase local_phase_;
  NetworkRunner runner_;
};

}  // namespace

Network::Network(const ModelFile& file)
    : pitch_mm(file.number("/pitch_mm")),
      graph(file),
      phase{file.number("/parameters/phase/fine_wavelength_mm"),
            file.number("/parameters/phase/coarse_wavelength_mm"),
            file.number("/parameters/phase/sigma_on_f")} {
  check(phase);
}

std::unique_ptr<Classifier> Network::make_classifier() const {
  return std::make_unique<NetworkClassifier>(*this);
}

}  // namespace usbone::detail
