# Built here for the compiler's and the linter's checks; c/CMakeLists.txt is what a user writes.
add_executable(example c/example.c)
target_link_libraries(example PRIVATE ferrule)
