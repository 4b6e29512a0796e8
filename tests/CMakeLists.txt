# A test carries the label `quick` (make test) or `slow` (make test-slow). The sanitizer builds run
# the `quick` ones under ASan and UBSan, and those that are also labelled `threads` under TSan.
find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET GLOBAL cmocka)

add_matching_subdirectories(*)
