# What downloads DuckDB's source package.
name: calve-download
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
