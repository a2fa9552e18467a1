#include <usbone/runtime.hpp>

#include "convert.hpp"

namespace usbone::python {
void bind_registration(py::module_& module);
}

PYBIND11_MODULE(_core, module) {
  using namespace usbone;
  module.attr("MAX_SIDE") = kMaxSide;
  module.attr("MIN_SPACING_MM") = kMinSpacingMm;
  module.attr("MAX_SPACING_MM") = kMaxSpacingMm;
  module.attr("MAX_SPAN_MM") = kMaxSpanMm;
  module.def("check_spacing", [](python::Pair step) { check_spacing(python::spacing(step)); });
  module.def("version", &version);
  module.def("instruction_set", &instruction_set);
  module.def("instruction_sets", &instruction_sets);
  module.def("enable_amx", &enable_amx,
             "Let this process use Intel's AMX, for segmenters made afterwards; see the manual.");
  module.def("available_cores", &available_cores);
  python::bind_segmenter(module);
  python::bind_kernels(module);
  python::bind_crc(module);
  python::bind_gpu(module);
  python::bind_training(module);
  python::bind_registration(module);
}
