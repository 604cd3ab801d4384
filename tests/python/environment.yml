# A Python for the package's tests. PyPI's PyTorch would bring 3 GB of CUDA libraries.
name: rtlens-python-tests
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pytorch=2.14.1=cpu_*
  - numpy
  - pip
  - pip:
      - h5py
      - pytest
      - torch-geometric==2.8.1
