cmake_minimum_required(VERSION 3.21)
project(heat C)

include(CheckLanguage)
include(cmake/Annotate.cmake)
find_package(OpenMP REQUIRED)

set(HEAT_CELLS 1024 CACHE STRING "The number of cells in the rod")
set(HEAT_OFFLOAD "$<$<C_COMPILER_ID:GNU>:-foffload=disable>" CACHE STRING
    "The flags that choose heat_openmp's device; by default it runs on the host")
set(sources src/main.c src/relax.c)

# annotate sees whatever a target inherits, as the compiler does.
add_library(heat_settings INTERFACE)
target_include_directories(heat_settings INTERFACE include)
target_compile_definitions(heat_settings INTERFACE CELLS=${HEAT_CELLS})

# OpenACC spelled as OpenMP.
add_executable(heat_openmp)
target_link_libraries(heat_openmp PRIVATE heat_settings OpenMP::OpenMP_C)
target_compile_options(heat_openmp PRIVATE ${HEAT_OFFLOAD})
target_link_options(heat_openmp PRIVATE ${OpenMP_C_FLAGS} ${HEAT_OFFLOAD})
annotate_lower(heat_openmp SOURCES ${sources})

# The same sources as CUDA.
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(heat_cuda)
  target_link_libraries(heat_cuda PRIVATE heat_settings)
  annotate_cuda(heat_cuda SOURCES ${sources})
else()
  message(STATUS "nvcc was not found, so heat_cuda is left out")
endif()
