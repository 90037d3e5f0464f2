if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(paths avx2.cpp avx512.cpp)
  set_source_files_properties(avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512dq")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(paths neon.cpp)
endif()

add_library(assay_cpu_stream STATIC
  bandwidth.cpp baseline.cpp jobs.cpp march.cpp permute.cpp autotune.cpp sweeper.cpp ${paths})
set_source_files_properties(baseline.cpp ${paths} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(assay_cpu_stream PUBLIC assay_cpu_machine)
