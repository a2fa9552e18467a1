find_package(doctest REQUIRED)
add_executable(usbone_tests main.cpp test_kernels.cpp test_segmenter.cpp)
target_link_libraries(usbone_tests PRIVATE usbone::usbone doctest::doctest)
set(instruction_sets baseline)
if(TARGET usbone_avx2)
  list(APPEND instruction_sets avx2 avx512 avx512vnni)
endif()
foreach(isa IN LISTS instruction_sets)
  add_test(NAME ${isa} COMMAND usbone_tests)
  set_tests_properties(${isa} PROPERTIES ENVIRONMENT USBONE_ISA=${isa})
endforeach()

if(TARGET usbone_avx2 AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CXX_FLAGS MATCHES sanitize)
  add_test(NAME isolation COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/isolation.sh
           $<TARGET_OBJECTS:usbone_avx2> $<TARGET_OBJECTS:usbone_avx512>
           $<TARGET_OBJECTS:usbone_avx512vnni> COMMAND_EXPAND_LISTS)
endif()

if(USBONE_CUDA)
  add_executable(usbone_gpu_tests main.cpp test_gpu.cpp)  # Run by `make test-gpu`.
  target_link_libraries(usbone_gpu_tests PRIVATE usbone::usbone doctest::doctest)

  # The twin's definitions take the place of the kernels and the runtime in the static library.
  add_executable(usbone_twin_tests main.cpp test_gpu.cpp ../twin/twin.cpp ../twin/fake_runtime.cpp)
  target_include_directories(usbone_twin_tests PRIVATE ../../cuda)
  target_include_directories(usbone_twin_tests SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_compile_options(usbone_twin_tests PRIVATE -fno-strict-aliasing)
  target_link_libraries(usbone_twin_tests PRIVATE usbone::usbone doctest::doctest)
  add_test(NAME twin COMMAND usbone_twin_tests)
endif()
