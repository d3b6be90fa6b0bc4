# Runs `annotate lower` or `annotate cuda` as a build step. Copy it with AnnotateStep.cmake.
#
#   annotate_lower(<target> SOURCES <file>... [OPTIONS <option>...] [DEPENDS <file or target>...])
#   annotate_cuda(<target> SOURCES <file>... [OPTIONS <option>...] [DEPENDS <file or target>...])
#
# Each adds what it generates from SOURCES to <target>, in their place.

include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "Annotate.cmake needs CMake 3.21 or later")
endif()
cmake_policy(VERSION 3.21)

find_program(ANNOTATE_EXECUTABLE annotate DOC "The annotate command" REQUIRED)

function(annotate_lower target)
  _annotate_read_arguments(annotate_lower)
  foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME)
    get_filename_component(home "${source}" DIRECTORY)
    # Sources in different folders may have the same name.
    string(MD5 key "${source}")
    string(SUBSTRING ${key} 0 8 key)
    set(output "${folder}/${key}/${name}")
    _annotate_add_step(lower ${target} "${source}" "${folder}/${key}" "${output}" "")
    target_sources(${target} PRIVATE "${output}")
    # `#include "..."` has to find the original's neighbours.
    set_source_files_properties("${output}" PROPERTIES COMPILE_OPTIONS "-iquote;${home}")
  endforeach()
endfunction()

function(annotate_cuda target)
  _annotate_read_arguments(annotate_cuda)
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    message(FATAL_ERROR "annotate_cuda: call enable_language(CUDA) first")
  endif()

  # The generated files have names only after a run, so CMake compiles fixed ones that include them.
  set(host "")
  foreach(source IN LISTS sources)
    list(LENGTH host index)
    get_filename_component(name "${source}" NAME)
    list(APPEND host "${folder}/host/${index}_${name}")
    _annotate_language("${source}" language)
    find_package(OpenMP QUIET REQUIRED COMPONENTS ${language})
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES OpenMP::OpenMP_${language})
    target_link_options(${target} PRIVATE "$<$<${language}_COMPILER_ID:GNU>:-foffload=disable>")
  endforeach()
  set(makefile "${folder}/program/Makefile")
  set(device "${folder}/kernels.cu" "${folder}/runtime.cu")
  _annotate_add_step(
    cuda ${target}_generate "${sources}" "${folder}" "${makefile}" "${host};${device}")
  add_custom_target(${target}_generate DEPENDS "${makefile}")

  # A library of their own keeps the target's macros away from the kernels and CUDA's headers.
  add_library(${target}_kernels STATIC ${device})
  set_target_properties(${target}_kernels PROPERTIES CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target}_kernels PRIVATE "SHELL:-diag-suppress 177,550")
  add_dependencies(${target}_kernels ${target}_generate)

  target_sources(${target} PRIVATE ${host})
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${target}_kernels m)
  add_dependencies(${target} ${target}_generate)
  # The host's copy of each kernel keeps its directive, and runs where there is no GPU.
  set(is_gcc "$<OR:$<COMPILE_LANG_AND_ID:C,GNU>,$<COMPILE_LANG_AND_ID:CXX,GNU>>")
  set_source_files_properties(${host} PROPERTIES
    INCLUDE_DIRECTORIES "${folder}/include"
    COMPILE_OPTIONS "$<${is_gcc}:-fopenacc>;$<${is_gcc}:-foffload=disable>")
endfunction()

# Sets `sources`, `folder`, `arg_OPTIONS` and `arg_DEPENDS` from the calling function's arguments.
macro(_annotate_read_arguments caller)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS;DEPENDS")
  if(NOT TARGET "${target}" OR NOT arg_SOURCES OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: ${caller}(<target> SOURCES <file>... [OPTIONS ...] [DEPENDS ...])")
  endif()
  get_target_property(target_folder ${target} BINARY_DIR)
  if(NOT target_folder STREQUAL CMAKE_CURRENT_BINARY_DIR)
    message(FATAL_ERROR "${caller}: call it in the folder that adds ${target}")
  endif()
  get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_configurations)
    message(FATAL_ERROR "${caller}: use a generator with one configuration, such as Ninja")
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.annotate")
  set(sources "")
  foreach(source IN LISTS arg_SOURCES)
    _annotate_language("${source}" language)
    get_filename_component(source "${source}" ABSOLUTE)
    list(APPEND sources "${source}")
  endforeach()
endmacro()

function(_annotate_language source result)
  if(source MATCHES "\\.c$")
    set(language C)
  elseif(source MATCHES "\\.(cc|cpp|cxx|c\\+\\+|C)$")
    set(language CXX)
  else()
    message(FATAL_ERROR "annotate: ${source} is not a C or C++ source; headers need no listing")
  endif()
  if(NOT CMAKE_${language}_COMPILER_LOADED)
    message(FATAL_ERROR "annotate: ${source} needs enable_language(${language})")
  endif()
  set(${result} ${language} PARENT_SCOPE)
endfunction()

function(_annotate_add_step command owner sources folder output byproducts)
  list(GET sources 0 first)
  _annotate_language("${first}" language)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  set(owner "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${owner}.dir")
  set(step "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/AnnotateStep.cmake")

  # CMake touches this file only if it changes, so new flags run the step again and old ones do not.
  set(settings "")
  foreach(name ANNOTATE_EXECUTABLE command owner sources folder output arg_OPTIONS)
    string(APPEND settings "set(${name} [==[${${name}}]==])\n")
  endforeach()
  foreach(name INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FEATURES
               C_STANDARD CXX_STANDARD C_EXTENSIONS CXX_EXTENSIONS)
    string(APPEND settings "set(${name} [==[$<TARGET_PROPERTY:${target},${name}>]==])\n")
  endforeach()
  string(APPEND settings
    "set(C_DEFAULT ${CMAKE_C_STANDARD_DEFAULT})\n"
    "set(CXX_DEFAULT ${CMAKE_CXX_STANDARD_DEFAULT})\n"
    "set(FLAGS [==[${CMAKE_${language}_FLAGS} ${CMAKE_${language}_FLAGS_${type}}]==])\n"
    "set(ENV{CC} [==[${CMAKE_${language}_COMPILER}]==])\n")
  file(GENERATE OUTPUT "${folder}/settings.cmake" CONTENT "${settings}"
       CONDITION "$<COMPILE_LANGUAGE:${language}>")

  file(RELATIVE_PATH shown "${CMAKE_SOURCE_DIR}" "${first}")
  add_custom_command(
    OUTPUT "${output}"
    BYPRODUCTS ${byproducts}
    COMMAND "${CMAKE_COMMAND}" "-DSETTINGS=${folder}/settings.cmake" -P "${step}"
    DEPENDS ${sources} ${arg_DEPENDS} "${folder}/settings.cmake" "${step}" "${ANNOTATE_EXECUTABLE}"
    DEPFILE "${folder}/inputs.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "annotate ${command} ${shown}"
    VERBATIM)
endfunction()
