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
