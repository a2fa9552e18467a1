#include "pipeline/model.hpp"

#include <cmath>
#include <fstream>

#include "grid/scanlines.hpp"
#include "methods/forest/forest.hpp"
#include "methods/foroughi/foroughi.hpp"
#include "methods/logistic/logistic.hpp"
#include "methods/network/network.hpp"
#include "model/bundled.hpp"
#include "model/model_file.hpp"
#include "trace/trace.hpp"

namespace usbone {
namespace detail {

namespace {

template <class Kind>
const Kind* set_method(const ModelFile& file, Model::Impl& model) {
  auto method = std::make_unique<const Kind>(file);
  const Kind* kept = method.get();
  model.method = std::move(method);
  return kept;
}

void read_method(const ModelFile& file, Model::Impl& model) {
  const std::string& name = model.method_name;
  if (name == "forest") {
    model.forest = set_method<Forest>(file, model);
  } else if (name == "logistic") {
    set_method<Logistic>(file, model);
  } else if (name == "foroughi") {
    set_method<Foroughi>(file, model);
  } else if (name == "fusion" || name == "unet") {
    model.network = set_method<Network>(file, model);
  } else {
    fail("its method '", name, "' is unknown to this version of the library");
  }
}

/// Whether a file has an entry of version 3. An older library would ignore it, and give other
/// results, so the file must say that version.
bool has_version_3_entry(const ModelFile& file, const std::string& path) {
  if (!file.has(path)) return false;
  if (file.number("/format_version") < 3) fail(path.substr(1), " needs format version 3");
  return true;
}

float read_threshold(const ModelFile& file, const std::string& path) {
  return has_version_3_entry(file, path) ? static_cast<float>(file.number(path, 0, 1)) : 0;
}

GridRule read_grid_rule(const ModelFile& file) {
  GridRule rule{.pitch_mm = file.number("/pitch_mm"), .max_rows = 0};
  if (has_version_3_entry(file, "/max_rows")) {
    rule.max_rows = file.integer("/max_rows", kLeastMaxRows, kMaxSide);
  }
  check(rule);
  return rule;
}

void read_calibration(const ModelFile& file, Refinement& to) {
  to.knots = file.count("/calibration");
  check_between("the number of calibration knots", to.knots, 2, Refinement::kMaxKnots);
  for (int k = 0; k < to.knots; ++k) {
    const std::string knot = "/calibration/" + std::to_string(k);
    const double least = k > 0 ? to.probabilities[k - 1] + 1e-6 : 0;
    to.probabilities[k] = static_cast<float>(file.number(knot + "/0", least, 1));
    to.confidences[k] = static_cast<float>(file.number(knot + "/1", 0, 1));
    if (k > 0 && to.confidences[k] < to.confidences[k - 1]) fail("its calibration falls at ", knot);
  }
}

void read(Model::Impl& model, const std::string& source) try {
  const ModelFile file(model.bytes);
  model.description = file.description();
  model.method_name = file.text("/method");
  model.grid_rule = read_grid_rule(file);
  model.tracing = {.no_bone_cost = file.number("/tracing/no_bone_cost"),
                   .switch_cost = file.number("/tracing/switch_cost"),
                   .step_cost = file.number("/tracing/step_cost"),
                   .max_step = file.integer("/tracing/max_step", 0, 64)};
  check(model.tracing);
  model.run_centres = file.choice("/tracing/localisation", {"path", "centre"}) == 1;
  model.refinement.reach = static_cast<int>(
      std::lround(file.number("/tracing/refine_mm", 0, 10) / model.grid_rule.pitch_mm));
  model.refinement.min_probability = read_threshold(file, "/tracing/min_probability");
  model.refinement.min_peak = read_threshold(file, "/tracing/min_peak");
  if (file.has("/calibration")) read_calibration(file, model.refinement);
  read_method(file, model);
} catch (const std::invalid_argument& error) {
  fail<ModelError>("cannot use ", source, ": ", error.what());
}

void check_model_size(const std::string& source, std::uintmax_t size) {
  if (size > kMaxModelBytes) {
    fail<ModelError>(source, " has ", size, " bytes; the limit is ", kMaxModelBytes >> 20, " MB");
  }
}

std::shared_ptr<Model::Impl> read_owned(std::string bytes, const std::string& source) {
  active_isa();  // A bad USBONE_ISA is no fault of the model.
  auto model = std::make_shared<Model::Impl>();
  model->storage = std::move(bytes);
  model->bytes = model->storage;
  read(*model, source);
  return model;
}

template <class Kind>
const Kind& required(const Kind* method, const char* name, const Model& model) {
  if (method == nullptr) fail("model must be a ", name, ", got a ", model.method(), " model");
  return *method;
}

}  // namespace

const Forest& forest_of(const Model& model) {
  return required(model.impl().forest, "forest", model);
}

const Network& network_of(const Model& model) {
  return required(model.impl().network, "network", model);
}

}  // namespace detail

using detail::fail;

Model Model::bundled(std::string_view name) {
  detail::active_isa();
  std::string names = "default";
  for (const detail::BundledModel& entry : detail::bundled_models()) {
    if (name == entry.name || name == "default") {
      auto model = std::make_shared<Impl>();
      model->bytes = {entry.begin, entry.end};
      detail::read(*model, "the bundled model");
      return Model(std::move(model));
    }
    names.append(", ").append(entry.name);
  }
  fail<ModelError>("no bundled model is called '", name, "'; there are ", names);
}

std::vector<std::string> Model::bundled_names() {
  std::vector<std::string> names;
  for (const detail::BundledModel& entry : detail::bundled_models()) names.emplace_back(entry.name);
  return names;
}

Model Model::load(const std::filesystem::path& path) {
  const std::u8string name = path.u8string();
  const std::string source = "model file '" + std::string(name.begin(), name.end()) + "'";
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) fail<ModelError>("cannot read ", source, ": ", error.message());
  detail::check_model_size(source, size);
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    fail<ModelError>("cannot read ", source);
  }
  return Model(detail::read_owned(std::move(bytes), source));
}

Model Model::from_bytes(std::string_view bytes) {
  detail::check_model_size("the model", bytes.size());
  return Model(detail::read_owned(std::string(bytes), "the model"));
}

const std::string& Model::method() const { return impl_->method_name; }
double Model::pitch_mm() const { return impl_->grid_rule.pitch_mm; }
bool Model::reads_phase() const {
  return impl_->network != nullptr && impl_->network->graph.uses_phase;
}
const std::string& Model::description() const { return impl_->description; }
std::string_view Model::bytes() const { return impl_->bytes; }

}  // namespace usbone
