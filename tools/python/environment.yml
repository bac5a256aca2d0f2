# What builds the Python module for the stable ABI, which begins with 3.12, and packs the wheel.
name: calve-python
channels:
  - conda-forge
dependencies:
  - python=3.12
  - nanobind=2.12
  - hatchling=1
