find_path(DOCTEST_INCLUDE_DIR doctest/doctest.h REQUIRED)
include_directories(SYSTEM "${DOCTEST_INCLUDE_DIR}")
file(GLOB tests CONFIGURE_DEPENDS test_*.cpp)
list(FILTER tests EXCLUDE REGEX "test_gpu\\.cpp$")
add_executable(usbone_tests allocations.cpp main.cpp ${tests})
target_link_libraries(usbone_tests PRIVATE usbone::usbone)
if(CMAKE_CXX_FLAGS MATCHES sanitize)
  target_compile_definitions(usbone_tests PRIVATE USBONE_SANITIZED)
endif()
set(instruction_sets baseline)
if(TARGET usbone_avx2)
  list(APPEND instruction_sets avx2 avxvnni avx512 avx512vnni amx)
elseif(TARGET usbone_dotprod)
  list(APPEND instruction_sets dotprod)
endif()
foreach(isa IN LISTS instruction_sets)
  add_test(NAME ${isa} COMMAND usbone_tests)
  set_tests_properties(${isa} PROPERTIES ENVIRONMENT USBONE_ISA=${isa} RESOURCE_LOCK folder)
  if(isa STREQUAL "baseline")
    set_tests_properties(${isa} PROPERTIES FIXTURES_SETUP baseline_results)
  else()
    set_tests_properties(${isa} PROPERTIES FIXTURES_REQUIRED baseline_results)
  endif()
endforeach()

if(TARGET usbone_avx2 AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CXX_FLAGS MATCHES sanitize)
  add_test(NAME isolation COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/isolation.sh
           $<TARGET_OBJECTS:usbone_avx2> $<TARGET_OBJECTS:usbone_avx512>
           $<TARGET_OBJECTS:usbone_avxvnni> $<TARGET_OBJECTS:usbone_avx512vnni>
           $<TARGET_OBJECTS:usbone_amx> COMMAND_EXPAND_LISTS)
endif()

if(USBONE_CUDA)
  add_executable(usbone_gpu_tests main.cpp test_gpu.cpp)  # Run by `make test-gpu`.
  target_link_libraries(usbone_gpu_tests PRIVATE usbone::usbone)

  # The library's objects, with the twin in place of the kernels and the runtime.
  get_target_property(objects usbone SOURCES)
  list(FILTER objects INCLUDE REGEX TARGET_OBJECTS)
  add_executable(usbone_twin_tests main.cpp test_gpu.cpp ../twin/twin.cpp ../twin/fake_runtime.cpp
                 ../twin/test_devices.cpp ${objects})
  target_include_directories(usbone_twin_tests PRIVATE ../../cuda ../../cpp/include ../../cpp/src)
  target_include_directories(usbone_twin_tests SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_compile_options(usbone_twin_tests PRIVATE -fno-strict-aliasing)
  add_test(NAME twin COMMAND usbone_twin_tests)
endif()
