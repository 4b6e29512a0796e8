# Defines Ferrule::ferrule (shared) and Ferrule::ferrule_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/FerruleTargets.cmake)
