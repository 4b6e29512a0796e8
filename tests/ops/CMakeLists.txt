# What the comparison with LiteRT cannot see of the operators: operands that it refuses or crashes
# on, partly unknown shapes, and sizes that span several tiles.
foreach(part copy numbers rules)
  add_executable(ops_${part} ${part}.c)
  target_link_libraries(ops_${part} PRIVATE test_support ferrule_objects)
  add_test(NAME ops_${part} COMMAND ops_${part})
  set_tests_properties(ops_${part} PROPERTIES LABELS quick)
endforeach()
