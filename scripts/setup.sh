# shellcheck shell=bash
# Sourced by the other scripts: finds or installs what they need.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

cache=${XDG_CACHE_HOME:-$HOME/.cache}/offsetwatch
missing=()

# need PACKAGE COMMAND...: notes the Debian package unless the command succeeds.
need() {
  local package=$1
  shift
  "$@" >/dev/null 2>&1 || missing+=("$package")
}

need_build_tools() {
  if ! command -v cargo >/dev/null; then
    echo "Rust is missing: install it with rustup, then run this again." >&2
    exit 1
  fi
  need build-essential command -v g++
  need make command -v make
  need pkg-config command -v pkg-config
  need libssl-dev pkg-config --exists openssl
  need zlib1g-dev pkg-config --exists zlib
}

# For the cargo feature kerberos.
need_kerberos() {
  need libkrb5-dev pkg-config --exists krb5-gssapi
  need libsasl2-dev pkg-config --exists libsasl2
  need libclang-dev compgen -G '/usr/lib*/llvm*/lib*/libclang.so'
  need libsasl2-modules-gssapi-mit compgen -G "$(pkg-config --variable=libdir libsasl2 2>/dev/null)/sasl2/libgssapiv2.so*"
}

need_java() {
  need default-jdk-headless command -v javac
  need maven command -v mvn
}

# Installs what `need` noted, or names it where we may not.
install_missing() {
  ((${#missing[@]})) || return 0
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo -n "${as_root[@]}")
  if ! "${as_root[@]}" apt-get --version >/dev/null 2>&1; then
    echo "Install these (Debian's names), then run this again: ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
  missing=()
}

# unpack_debian PACKAGE [SUITE]: prints a directory with the package's files, from this machine's
# release of Debian or from that suite. Installing a server's package would also start it, on every interface.
unpack_debian() {
  local target=$cache/debian/$1${2:+-$2} work
  if [[ ! -d $target ]]; then
    mkdir -p "$cache/debian"
    work=$(mktemp -d "$target.XXXXXX")
    # Private package lists, so that this needs no root.
    local apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o APT::Sandbox::User=root)
    mkdir -p "$work/lists/partial" "$work/cache"
    if (($# > 1)); then
      echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian $2 main" >"$work/sources.list"
      apt+=(-o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-)
    fi
    if ! (cd "$work" && "${apt[@]}" update && "${apt[@]}" download "$1" && dpkg-deb -x ./*.deb files) >&2; then
      rm -rf "$work"
      echo "Put the programs of Debian's $1 package on PATH, then run this again." >&2
      return 1
    fi
    mv "$work/files" "$target"
    rm -rf "$work"
  fi
  echo "$target"
}

# need_server PACKAGE PROGRAM: puts the program on PATH.
need_server() {
  command -v "$2" >/dev/null && return
  local files
  files=$(unpack_debian "$1") || exit 1
  export PATH=$files/usr/bin:$PATH
}

# need_program PROGRAM PACKAGE: Debian lacks these, or has them too old, and conda-forge has them.
need_program() {
  local prefix=$cache/conda/$2
  command -v "$1" >/dev/null && return
  if [[ ! -x $prefix/bin/$1 ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "Put $1 on PATH, or micromamba, which can fetch it; then run this again." >&2
      exit 1
    fi
    micromamba create -q -y -p "$prefix" -c conda-forge "$2" >&2
  fi
  export PATH=$PATH:$prefix/bin
}

# Sets PROMETHEUS_3 to a directory with prometheus and promtool of release 3, unless it is set.
need_prometheus_3() {
  [[ -z ${PROMETHEUS_3:-} ]] || return 0
  local server tool
  if ! server=$(unpack_debian prometheus forky) || ! tool=$(unpack_debian promtool forky); then
    echo "For Prometheus 3, set PROMETHEUS_3 to their directory instead." >&2
    exit 1
  fi
  ln -sf "$tool/usr/bin/promtool" "$server/usr/bin/"
  export PROMETHEUS_3=$server/usr/bin
}
