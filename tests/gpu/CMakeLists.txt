if(NOT TARGET assay_cuda_host)
  add_test(NAME Gpu.TestsAreBuilt COMMAND sh -c "echo They need the CUDA headers; false")
  return()
endif()

# For the tests of `health`. It is here because nvml.h is found with the toolkit.
add_library(nvml_double MODULE ../doubles/nvml.cpp)
target_include_directories(nvml_double PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(nvml_double SYSTEM PRIVATE "${ASSAY_NVML_INCLUDE}")
set_target_properties(nvml_double PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX ".so.1"
                      LIBRARY_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}/nvml")
add_dependencies(health nvml_double)

# The plug-in's real objects, on a stand-in for the runtime, cuBLASLt and NVML.
assay_gpu_objects(assay_stand_in_machine stand_in/cards.cpp stand_in/cublaslt.cpp
  stand_in/driver.cpp stand_in/kernels.cpp stand_in/multiply.cpp stand_in/runtime.cpp)
target_link_libraries(assay_stand_in_machine PUBLIC assay_cuda_host)
target_include_directories(assay_stand_in_machine PUBLIC "${PROJECT_SOURCE_DIR}/plugins")
target_link_options(assay_stand_in_machine INTERFACE
  LINKER:--wrap=dlopen,--wrap=dlsym,--wrap=dlerror)
set_source_files_properties(stand_in/multiply.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-sanitize=all")
set(on_the_stand_in assay_gpu_common assay_cuda_host assay_stand_in_machine)

add_library(assay_cuda_stand_in MODULE $<TARGET_OBJECTS:assay_stand_in_machine>)
target_link_libraries(assay_cuda_stand_in PRIVATE ${on_the_stand_in})
set_target_properties(assay_cuda_stand_in PROPERTIES
  PREFIX "" OUTPUT_NAME cuda LIBRARY_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}/stand-in")

# HIP's host code on the same machine. Most of HIP's calls are CUDA's under another name, with the
# same arguments and the same numbers for flags and errors.
if(TARGET assay_hip_host)
  add_library(assay_hip_stand_in MODULE stand_in/hip.cpp)
  target_link_libraries(assay_hip_stand_in PRIVATE
    assay_gpu_common assay_gpu_sysfs assay_hip_host assay_stand_in_machine)
  set(renamed hipHostMalloc=cudaHostAlloc hipHostFree=cudaFreeHost)
  foreach(call DeviceGetPCIBusId DeviceSynchronize EventCreateWithFlags EventDestroy
      EventElapsedTime EventRecord EventSynchronize Free GetDeviceCount GetErrorName GetErrorString
      GetLastError GraphDestroy GraphExecDestroy GraphInstantiateWithFlags GraphLaunch
      HostGetDevicePointer LaunchKernel Malloc MemGetInfo MemcpyAsync MemsetAsync SetDevice
      StreamBeginCapture StreamCreateWithFlags StreamDestroy StreamEndCapture StreamSynchronize
      StreamWaitEvent)
    list(APPEND renamed hip${call}=cuda${call})
  endforeach()
  list(TRANSFORM renamed PREPEND "LINKER:--defsym=")
  target_link_options(assay_hip_stand_in PRIVATE ${renamed})
  set_target_properties(assay_hip_stand_in PROPERTIES
    PREFIX "" OUTPUT_NAME hip LIBRARY_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}/hip-stand-in")
endif()

assay_add_test(gpu card_test.cpp healthy_rates_test.cpp kernel_test.cpp work_test.cpp)
target_link_libraries(gpu PRIVATE ${on_the_stand_in} assay_gpu_sysfs)
set_target_properties(gpu PROPERTIES UNITY_BUILD ON)

assay_add_suite(gpu_program gpu/cli)
add_dependencies(gpu_program assay_cuda_stand_in)
if(TARGET assay_hip_stand_in)
  add_dependencies(gpu_program assay_hip_stand_in)
endif()

# Only a GPU has tf32 and fp8. Instrumented kernels would take minutes.
if(NOT ASSAY_SANITIZE)
  add_test(NAME Campaign.GemmFaultsOnTheStandIn
           COMMAND gemm_faults "${ASSAY_TEST_DIRECTORY}/stand-in/cuda.so" 64 5)
  set_tests_properties(Campaign.GemmFaultsOnTheStandIn PROPERTIES
    LABELS campaign TIMEOUT 300 ENVIRONMENT ASSAY_STAND_IN_PACED=0)
endif()

add_test(NAME Conformance.OnTheCudaStandIn COMMAND conformance)
set(environment "ASSAY_PLUGIN_PATH=${ASSAY_TEST_DIRECTORY}/stand-in" ASSAY_CONFORMANCE_DEVICE=cuda:0
    ASSAY_STAND_IN_PACED=0 ASSAY_STAND_IN_MEMORY_MIB=1024)
if(ASSAY_SANITIZE)
  # Instrumented kernels take minutes on these two.
  list(APPEND environment "GTEST_FILTER=-*VeryLongSum:*OddSizeOfTheSweep")
endif()
set_tests_properties(Conformance.OnTheCudaStandIn PROPERTIES
  LABELS gpu TIMEOUT 600 ENVIRONMENT
  "${environment};ASSAY_CONFORMANCE_TYPES=fp64,fp32,tf32,fp16,bf16,fp8,int8,int16,int32,bool,c64,c128")

add_test(NAME Conformance.FailsWhereALibraryDeclinesATypeOfTheCard
         COMMAND conformance --gtest_filter=*EdgeShapes)
set_tests_properties(Conformance.FailsWhereALibraryDeclinesATypeOfTheCard PROPERTIES
  ENVIRONMENT "${environment};ASSAY_STAND_IN_NO_KERNELS=1;ASSAY_CONFORMANCE_ENGINE=cublaslt"
  LABELS gpu PASS_REGULAR_EXPRESSION "supports the type.*1 FAILED TEST")

add_test(NAME Conformance.FailsWhereARequiredTypeIsDeclined
         COMMAND conformance --gtest_filter=*EdgeShapes)
set_tests_properties(Conformance.FailsWhereARequiredTypeIsDeclined PROPERTIES
  ENVIRONMENT "${environment};ASSAY_STAND_IN_CAPABILITY=80;ASSAY_CONFORMANCE_TYPES=fp8"
  LABELS gpu PASS_REGULAR_EXPRESSION "fp8 is missing.*1 FAILED TEST")

if(TARGET assay_cuda AND ASSAY_WERROR)
  add_test(NAME GpuBuild.ARegisterSpillIsAnError COMMAND "${ASSAY_NVCC}" ${ASSAY_NVCC_FLAGS}
    -arch=sm_80 -cubin "${CMAKE_CURRENT_SOURCE_DIR}/spills.cu" -o spills.cubin)
  set_tests_properties(GpuBuild.ARegisterSpillIsAnError PROPERTIES
    PASS_REGULAR_EXPRESSION "ptxas error +: Registers are spilled" LABELS gpu)
endif()

add_subdirectory(${PROJECT_SOURCE_DIR}/tests/gpu_check ${PROJECT_BINARY_DIR}/tests/gpu_check)
