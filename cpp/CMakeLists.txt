find_package(Threads REQUIRED)
include(GNUInstallDirs)

# nlohmann/json comes from the system or, in a Python build, from its pip package.
find_package(nlohmann_json 3.10 QUIET)
if(NOT nlohmann_json_FOUND)
  find_path(NLOHMANN_JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED NO_CACHE
            HINTS ${CMAKE_PREFIX_PATH} ${Python_SITELIB} PATH_SUFFIXES nlohmann_json/include)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
set(simd_sources ${sources})
list(FILTER simd_sources INCLUDE REGEX "_simd\\.cpp$")
list(FILTER sources EXCLUDE REGEX "(_simd|_amx|without_nvcc)\\.cpp$")

# The bundled models, the default first.
set(bundled_models unet fusion forest logistic foroughi)
foreach(name IN LISTS bundled_models)
  set(file "${PROJECT_SOURCE_DIR}/models/${name}.safetensors")
  string(APPEND USBONE_EMBEDS "USBONE_EMBED(${name}, \"${file}\")\n")
  string(APPEND USBONE_ENTRIES "{\"${name}\", ${name}_begin, ${name}_end}, ")
  list(APPEND model_files "${file}")
endforeach()
set(bundled "${CMAKE_CURRENT_BINARY_DIR}/bundled.cpp")
configure_file(src/model/bundled.cpp.in "${bundled}" @ONLY)
set_source_files_properties("${bundled}" PROPERTIES OBJECT_DEPENDS "${model_files}")

# Compiled once, for either kind of library and for tests that reach inside it.
add_library(usbone_objects OBJECT ${sources} "${bundled}")
target_include_directories(usbone_objects PRIVATE include src ../cuda)
target_compile_definitions(usbone_objects PRIVATE USBONE_VERSION="${PROJECT_VERSION}")
if(WIN32 AND BUILD_SHARED_LIBS)
  target_compile_definitions(usbone_objects PRIVATE USBONE_BUILDING_DLL)
endif()
if(nlohmann_json_FOUND)
  target_link_libraries(usbone_objects PRIVATE nlohmann_json::nlohmann_json)
else()
  target_include_directories(usbone_objects SYSTEM PRIVATE "${NLOHMANN_JSON_INCLUDE_DIR}")
endif()

add_library(usbone $<TARGET_OBJECTS:usbone_objects>)
add_library(usbone::usbone ALIAS usbone)
target_include_directories(usbone INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(usbone INTERFACE cxx_std_17)
target_link_libraries(usbone PRIVATE Threads::Threads)
set_target_properties(usbone PROPERTIES LINKER_LANGUAGE CXX)
if(NOT SKBUILD)  # A wheel cannot hold symbolic links.
  set_target_properties(usbone PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
if(BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(usbone PRIVATE LINKER:--gc-sections
                      "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cmake/exports.map")
endif()

if(USBONE_CUDA)
  target_sources(usbone_objects PRIVATE ../cuda/native.cpp)
  target_include_directories(usbone_objects SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_sources(usbone PRIVATE ../cuda/module.cu)
  target_include_directories(usbone PRIVATE include src)
  # Named outright, so that a program that links the library need not enable CUDA itself.
  find_library(USBONE_CUDART cudart_static REQUIRED HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES}
               "${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/lib")
  target_link_libraries(usbone PRIVATE ${USBONE_CUDART} ${CMAKE_DL_LIBS} $<$<PLATFORM_ID:Linux>:rt>)
else()
  target_sources(usbone_objects PRIVATE src/gpu/without_nvcc.cpp)
endif()

# Compiles every *_simd.cpp for one instruction set. They are optimised in every build type:
# an inline function left out of line could be shared between instruction sets by the linker.
function(usbone_add_isa name vector_bytes)
  add_library(usbone_${name} OBJECT ${simd_sources})
  target_include_directories(usbone_${name} PRIVATE include src)
  target_compile_definitions(usbone_${name} PRIVATE USBONE_ISA=${name}
                             USBONE_VECTOR_BYTES=${vector_bytes})
  target_compile_options(usbone_${name} PRIVATE -O3 -ffp-contract=fast -fno-math-errno ${ARGN})
  target_sources(usbone PRIVATE $<TARGET_OBJECTS:usbone_${name}>)
endfunction()

# Without this, GCC keeps two copies of each integer sum and spills half of them.
set(convolution src/methods/network/convolution_simd.cpp)
set_source_files_properties(${convolution} PROPERTIES COMPILE_OPTIONS
                            $<$<CXX_COMPILER_ID:GNU>:-fno-tree-coalesce-vars>)

usbone_add_isa(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  add_compile_definitions(USBONE_X86)
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2)
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")  # It cannot align the stack past 16 bytes.
    list(APPEND avx2_flags -Wa,-muse-unaligned-vector-move)
  endif()
  usbone_add_isa(avx2 32 ${avx2_flags})
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  usbone_add_isa(avx512 64 ${avx512_flags})
  set(simd_sources ${convolution})
  usbone_add_isa(avxvnni 32 ${avx2_flags} -mavxvnni)
  usbone_add_isa(avx512vnni 64 ${avx512_flags} -mavx512vnni)
  set(simd_sources src/methods/network/convolution_amx.cpp)
  usbone_add_isa(amx 64 ${avx512_flags} -mamx-tile -mamx-int8)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  add_compile_definitions(USBONE_ARM64)
  set(simd_sources ${convolution})
  usbone_add_isa(dotprod 16 -march=armv8.2-a+dotprod)
endif()

if(USBONE_INSTALL)
  include(cmake/install.cmake)
endif()
