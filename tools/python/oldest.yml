# The headers of the oldest Python that the module serves.
name: calve-python-oldest
channels:
  - conda-forge
dependencies:
  - python=3.11
