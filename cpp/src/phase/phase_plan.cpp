#include "phase/phase_plan.hpp"

#include "features.cuh"
#include "phase.cuh"
#include "phase/fourier.hpp"

namespace usbone {
namespace detail::device {
namespace {

/// Plans 2-D transforms of one size, with up to `layers` inverses at once.
class Spectra {
 public:
  Spectra(Planner& plan, const FilterBank& bank, int layers)
      : plan_(plan),
        bank_(bank),
        spectrum_(plan.image<Pair>(1, Planner::fixed(bank.rows, bank.columns))),
        halfway_(plan.image<Pair>(layers, Planner::fixed(bank.columns, bank.rows))),
        results_(plan.image<Pair>(layers)),
        along_rows_(axis(across_, bank.columns, bank.rows, layers)),
        along_columns_(axis(down_, bank.rows, bank.columns, layers)) {}

  /// The sum of some of the bank's filters, laid out as the spectrum is.
  Constant<float> filter(std::initializer_list<int> indices) {
    std::vector<float> values(static_cast<std::size_t>(bank_.rows) * bank_.columns);
    auto value = values.begin();
    for (const int down : std::span(down_.view().frequency, bank_.rows)) {
      for (const int across : std::span(across_.view().frequency, bank_.columns)) {
        for (const int index : indices) *value += bank_.value(index, down, across);
        ++value;
      }
    }
    return plan_.constant(values);
  }

  void forward(Image<> image, bool ramp) {
    Transform first = along_rows_;
    first.source = Transform::kMirrored;
    first.image = image;
    first.ramp = ramp;
    launch(first, halfway_, bank_.rows, 1);
    Transform second = along_columns_;
    second.from = halfway_;
    launch(second, spectrum_, bank_.columns, 1);
  }

  /// The spectrum through each response, as complex images of the grid's size.
  Image<Pair> inverse(const std::vector<Response>& responses) {
    const int layers = static_cast<int>(responses.size());
    Transform first = along_rows_;
    first.inverse = true;
    first.source = Transform::kFiltered;
    first.from = spectrum_;
    first.responses = plan_.constant(responses);
    Image<Pair> wanted = halfway_;  // The padding's columns are left out.
    wanted.extent.fixed_rows = plan_.columns();
    launch(first, wanted, bank_.rows, layers);
    Transform second = along_columns_;
    second.inverse = true;
    second.from = halfway_;
    launch(second, results_, plan_.columns(), layers);
    return results_;
  }

 private:
  static int line_bytes(int size) { return size * static_cast<int>(sizeof(Pair)); }

  Transform axis(Fft& fft, int size, int lines, int layers) {
    fft.plan(size);
    Transform kernel;
    kernel.size = size;
    for (int rest = size; rest > 1; ++kernel.stages) rest /= fft.view().radices[kernel.stages];
    kernel.radices = plan_.constant(fft.view().radices, kernel.stages);
    kernel.twiddles = plan_.constant(fft.view().twiddles, 2 * size);
    if (line_bytes(size) > kSharedBytes)
      kernel.spill = plan_.image<Pair>(layers, Planner::fixed(lines, size));
    return kernel;
  }

  void launch(Transform& kernel, Image<Pair> to, int lines, int layers) {
    kernel.to = to;
    plan_.launch(kernel, lines, layers, kernel.spill.stride > 0 ? 0 : line_bytes(kernel.size));
  }

  Planner& plan_;
  FilterBank bank_;
  Fft down_;
  Fft across_;
  Image<Pair> spectrum_;
  Image<Pair> halfway_;
  Image<Pair> results_;
  Transform along_rows_;
  Transform along_columns_;
};

}  // namespace

void plan_local_phase(Planner& plan, Image<> image, Image<> to, Spacing spacing,
                      const LocalPhaseParameters& parameters) {
  Spectra spectra(plan, local_phase_bank(plan.rows(), plan.columns(), spacing, parameters), 3);
  const Constant<float> fine = spectra.filter({0});
  const Constant<float> coarse = spectra.filter({1});
  const Constant<float> real = spectra.filter({2});
  const Constant<float> imaginary = spectra.filter({3});
  spectra.forward(image, true);
  const Image<Pair> band = spectra.inverse({{spectra.filter({0, 1}), {}, {}}});
  plan.over(PhaseTensor{.image = image,
                        .band = band,
                        .to = to,
                        .aspect = static_cast<float>(spacing.row_mm / spacing.column_mm)});
  spectra.forward(to, false);
  const Image<Pair> signal =
      spectra.inverse({{{}, fine, coarse}, {fine, real, imaginary}, {coarse, real, imaginary}});
  plan.over(PhaseProduct{.signal = signal, .tensor = to});
  plan.over(Scale{.from = to, .to = to, .peak = kPhasePeak});
}

}  // namespace detail::device

gpu::Plan gpu::Plan::phase_symmetry(int rows, int columns, const SymmetryParameters& parameters) {
  using namespace detail::device;
  Planner plan(rows, columns);
  const int scales = parameters.scales;
  const bool monogenic = parameters.orientations == 0;
  const int angles = std::max(1, parameters.orientations);
  const detail::FilterBank bank = detail::symmetry_bank(rows, columns, parameters);
  Spectra spectra(plan, bank, monogenic ? 2 * scales : scales);
  std::vector<Constant<float>> filters(bank.count);
  for (int index = 0; index < bank.count; ++index) filters[index] = spectra.filter({index});

  spectra.forward(plan.import(0), false);
  const Image<> sums = plan.image(2);
  const Image<> finest = plan.image(angles);
  for (int angle = 0; angle < angles; ++angle) {
    std::vector<Response> responses(monogenic ? 2 * scales : scales);
    for (int scale = 0; scale < scales; ++scale) {
      responses[scale] = {
          filters[scale], monogenic ? Constant<float>{} : filters[scales + angle], {}};
      if (monogenic)
        responses[scales + scale] = {filters[scale], filters[scales], filters[scales + 1]};
    }
    plan.over(SymmetrySums{.responses = spectra.inverse(responses),
                           .sums = sums,
                           .finest = finest.layer(angle),
                           .scales = scales,
                           .polarity = parameters.polarity,
                           .monogenic = monogenic,
                           .first = angle == 0});
  }
  const Image<> middles = plan.image(1, Planner::fixed(angles, 2));
  plan.launch(Median{.values = finest, .middles = middles}, 2, angles);
  plan.over(Symmetry{.sums = sums,
                     .middles = middles,
                     .to = plan.result(),
                     .noise_gain = static_cast<float>(detail::noise_gain(parameters))});
  return plan.finish();
}

}  // namespace usbone
