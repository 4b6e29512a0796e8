cmake_minimum_required(VERSION 3.22)
project(FerruleExample C)

find_package(Ferrule 0.1 REQUIRED)

add_executable(example example.c)
target_link_libraries(example PRIVATE Ferrule::ferrule) # or Ferrule::ferrule_static
