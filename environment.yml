# All that a build needs, without root. docs/install.md has the commands.
name: assay
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.22
  - ninja
  - cli11 <2.5  # later ones break the lines of the help again
  - cpu_features
  - fmt
  - libhwloc
  - libiconv
  - libutf8proc
  - nlohmann_json
  - pugixml
  - simdjson
  - tomlplusplus
  - libopenblas=*=*openmp*
