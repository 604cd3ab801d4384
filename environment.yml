# The private build environment that `make` creates.
name: rtlens
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64=16
  - gxx_linux-64=16
  - sysroot_linux-64=2.28
  - cmake>=4.4
  - clang-tools=22
  - clang-22 # the built-in headers that clang-tidy needs
  - ninja
  - pkg-config
  - patchelf
  - hatchling>=1.27 # builds the wheel
  - slang-verilog=11
  - libboost-headers
  - glib>=2.90
  - hdf5 >=2.2 nompi*
  - libgit2>=1.9
  - jansson>=2.15
  - yaml
  - libutf8proc
  - libcurl
  - xxhash>=0.8.3
  - mpich>=5
  - liblightgbm>=4.7,<5
  - libharu=2.4
  - cmocka=2
