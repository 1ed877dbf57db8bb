crate=oqs-sys
steps=2832
options=(
  # AVX2 is chosen at run time.
  -DOQS_DIST_BUILD=ON
  -DOQS_ENABLE_KEM_HQC=ON
  -DOQS_ENABLE_SIG_STFL_XMSS=ON -DOQS_HAZARDOUS_EXPERIMENTAL_ENABLE_SIG_STFL_KEY_SIG_GEN=ON
)

build() { # source prefix
  cmake_liboqs "$1" "${options[@]}" -DCMAKE_INSTALL_PREFIX="$2" -DCMAKE_INSTALL_LIBDIR=lib
  make install
}
