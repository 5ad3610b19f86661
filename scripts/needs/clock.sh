# shellcheck shell=bash
LIBFAKETIME=$(echo "$(unpack_debian libfaketime)"/usr/lib/*/faketime/libfaketimeMT.so.1)
export LIBFAKETIME
