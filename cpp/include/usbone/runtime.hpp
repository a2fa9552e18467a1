#pragma once
#include <string>
#include <vector>

namespace usbone {

/// The library's version, such as "0.1.0".
const char* version();

/// The instruction set that the kernels use: the best that the processor has, or a lower one
/// named by the environment variable USBONE_ISA, which is read once.
/// @throws std::invalid_argument if USBONE_ISA names no instruction set.
const char* instruction_set();

/// The instruction sets that this processor can run, lowest first.
std::vector<std::string> instruction_sets();

/// The number of cores that this process may use.
int available_cores();

}  // namespace usbone
