# nvcc's host compiler, which `make` installs if it finds nvcc. CUDA 13 cannot use GCC 16.
name: rtlens-nvcc-host
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=15
  - sysroot_linux-64=2.28
