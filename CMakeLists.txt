cmake_minimum_required(VERSION 3.22)

file(STRINGS include/ferrule.h version_line REGEX "^#define FR_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(Ferrule VERSION ${version} LANGUAGES C
        DESCRIPTION "A neural-network inference runtime that is safe inside any program")

option(FERRULE_CLI "Build the command-line tool" ON)
option(FERRULE_TESTS "Build the tests and benchmarks" OFF)
option(FERRULE_WERROR "Treat warnings as errors" OFF)
set(FERRULE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes
                    $<$<BOOL:${FERRULE_WERROR}>:-Werror>)
if(FERRULE_SANITIZE)
  add_compile_definitions(FR_SANITIZE)
  add_compile_options(-fsanitize=${FERRULE_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FERRULE_SANITIZE})
endif()

find_package(Threads REQUIRED)
include(GNUInstallDirs)

add_subdirectory(src)
