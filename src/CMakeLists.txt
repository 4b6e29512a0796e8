# ferrule_objects has every internal symbol, for tests. ferrule and ferrule_static export the API.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

add_library(ferrule_objects OBJECT ${sources})
target_include_directories(ferrule_objects PUBLIC . ${PROJECT_SOURCE_DIR}/include)
# No contraction: a sum must round the same way wherever the compiler inlines or unrolls it.
target_compile_options(ferrule_objects PRIVATE -ffp-contract=off -fno-math-errno)
# Their loops over runs of elements carry the operators that have no kernel, and vectorise at -O3.
if(NOT FERRULE_SANITIZE)
  set_source_files_properties(ops/convert.c ops/numbers.c
                              PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endif()
set(system_libraries m Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(ferrule_objects PUBLIC ${system_libraries})

set_source_files_properties(os/posix/thread_main.c PROPERTIES COMPILE_OPTIONS
                            "-O2;-foptimize-sibling-calls;-fno-sanitize=all;-fno-stack-protector")

# For every shared library that we ship: the start files would add constructors and writable data.
add_library(ferrule_link_options INTERFACE)
if(NOT FERRULE_SANITIZE)
  target_link_options(ferrule_link_options INTERFACE -nostartfiles
                      LINKER:-z,defs,-z,relro,-z,now,-Bsymbolic,--as-needed,--gc-sections)
endif()

add_library(ferrule SHARED $<TARGET_OBJECTS:ferrule_objects>)
set_target_properties(ferrule PROPERTIES VERSION ${PROJECT_VERSION}
                                         SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(ferrule PRIVATE ${system_libraries} ferrule_link_options)

# One object whose internal symbols are local, so that none can clash with the host's.
add_custom_command(
  OUTPUT ferrule.o
  COMMAND ${CMAKE_LINKER} -r -o ferrule.o $<TARGET_OBJECTS:ferrule_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ferrule.o
  DEPENDS ferrule_objects $<TARGET_OBJECTS:ferrule_objects>
  COMMAND_EXPAND_LISTS)
add_library(ferrule_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/ferrule.o)
set_target_properties(ferrule_static PROPERTIES OUTPUT_NAME ferrule LINKER_LANGUAGE C)
target_link_libraries(ferrule_static INTERFACE ${system_libraries})

foreach(library ferrule ferrule_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
