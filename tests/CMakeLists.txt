# A test carries the label `quick` (make test) or `slow` (make test-slow). The sanitizer builds run
# the `quick` ones under ASan and UBSan, and those that are also labelled `threads` under TSan.
find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET GLOBAL cmocka)

if(DEFINED ENV{PYTHON})
  set(FERRULE_PYTHON $ENV{PYTHON} CACHE FILEPATH "A Python with requirements/test.txt" FORCE)
endif()
find_program(FERRULE_PYTHON python3 REQUIRED)

add_matching_subdirectories(*)
