# shellcheck shell=bash
# Creates the conda environments in the user's cache folder. Sourced by ./dev, with $root set.

: "${root:?}"
cache=${CALVE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/calve}

# Prints the folder for whatever is built from the given files; it changes when they do.
cache_folder() {
  local name=$1
  shift
  echo "$cache/$name-$(cat "$@" | sha256sum | cut -c1-12)"
}

# once FOLDER COMMAND...: runs the command unless it has already finished for that folder.
once() {
  local folder=$1
  shift
  [[ -e $folder/.ready ]] && return
  mkdir -p "$cache"
  (
    flock 9
    [[ -e $folder/.ready ]] && exit
    echo "Setting up $folder" >&2
    rm -rf "$folder"
    "$@" >&2
    touch "$folder/.ready"
  ) 9>"$folder.lock"
}

create_environment() {
  local file=$1 prefix=$2
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --root-prefix "$cache/mamba" --prefix "$prefix" --file "$file"
  elif command -v mamba >/dev/null; then
    mamba env create --yes --quiet --prefix "$prefix" --file "$file"
  elif command -v conda >/dev/null; then
    conda env create --quiet --prefix "$prefix" --file "$file"
  else
    python3 "$root/tools/create_environment.py" "$file" "$prefix" "$cache"
  fi
}

# libduckdb comes without headers, so they are taken from DuckDB's source package. pip checks its hash.
fetch_duckdb_headers() {
  local folder=$1
  mkdir -p "$folder"
  create_environment "$root/tools/duckdb/environment.yml" "$folder/pip"
  "$folder/pip/bin/python" -m pip download --quiet --no-deps --no-binary duckdb --dest "$folder/pip" \
    --requirement "$root/tools/duckdb/requirements.txt"
  tar --extract --file "$folder"/pip/duckdb-*.tar.gz --directory "$folder" --strip-components 3 --no-same-owner \
    --wildcards '*/external/duckdb/src/include'
  rm -rf "$folder/pip"
}

test_environment_folder() {
  cache_folder tests "$root/tests/environment.yml" "$root/tests/requirements.txt"
}

use_build_environment() {
  CALVE_ENV=$(cache_folder build "$root/environment.yml")
  once "$CALVE_ENV" create_environment "$root/environment.yml" "$CALVE_ENV"
  CALVE_DUCKDB=$(cache_folder duckdb "$root/tools/duckdb/requirements.txt")
  once "$CALVE_DUCKDB" fetch_duckdb_headers "$CALVE_DUCKDB"
  CALVE_JDK=$(test_environment_folder)/lib/jvm # Only calve_flink needs it to exist.
  CALVE_PYTHON=$(cache_folder python "$root"/tools/python/*.yml) # And only calve_python this.
  export CALVE_ENV CALVE_DUCKDB CALVE_JDK CALVE_PYTHON PATH=$CALVE_ENV/bin:$PATH
  export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
}

create_python_environment() {
  create_environment "$root/tools/python/environment.yml" "$CALVE_PYTHON"
  create_environment "$root/tools/python/oldest.yml" "$CALVE_PYTHON/oldest"
}

# After use_build_environment.
use_python_environment() { once "$CALVE_PYTHON" create_python_environment; }

create_test_environment() {
  create_environment "$root/tests/environment.yml" "$1"
  "$1/bin/python" -m pip install --quiet --root-user-action ignore --requirement "$root/tests/requirements.txt"
  # A wheel such as pyarrow would load the system's libstdc++, which can be too old for this Python's sqlite3.
  # Importing sqlite3 at start-up brings in the environment's own first.
  echo 'import sqlite3' >"$("$1/bin/python" -c 'import site; print(site.getsitepackages()[0])')/libstdcxx_first.pth"
}

# Puts Python, Java and the peers on PATH.
use_test_environment() {
  local prefix
  prefix=$(test_environment_folder)
  once "$prefix" create_test_environment "$prefix"
  export PATH=$prefix/bin:$PATH JAVA_HOME=$prefix/lib/jvm CALVE_CACHE=$cache
  export PYTHONNOUSERSITE=1 AWS_EC2_METADATA_DISABLED=true
  unset PYTHONPATH PYTHONHOME
}
