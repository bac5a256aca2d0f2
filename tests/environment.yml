# Runs the tests and the peers they compare with. Python packages are in requirements.txt.
name: calve-tests
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - openjdk=21
  - maven=3.9
  - postgresql=18
  - mysql-server=9.6
  - minio-server=2025
  - nodejs=26
