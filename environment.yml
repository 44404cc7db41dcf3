# Builds Schatten without root: see docs/install.md.
name: schatten
channels:
  - conda-forge
dependencies:
  - cmake >=3.25
  - cxx-compiler
  - make
  - ninja
  - pkg-config
  - armadillo
  - fmt
  - hdf5 * nompi_*
  - icu
  - libarchive
  - libboost-devel
  - libhwy
  - libpng
  - libzip
  - nlohmann_json >=3.11
  # Schatten calls the BLAS from several threads, which this build allows without a pool of OpenMP's.
  - openblas * pthreads_*
  - tbb-devel
  - xxhash
  - zlib
  # For the Python package, and for `pip install`.
  - python >=3.10
  - numpy
  - pandas
  - pip
  - pybind11
  - scikit-build-core
  - scikit-learn
  - scipy
