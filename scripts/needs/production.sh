# shellcheck shell=bash
set -- --features kerberos "$@"
need_kerberos
if ! command -v krb5kdc >/dev/null || ! command -v kadmin.local >/dev/null; then
  need libverto-libev1 dpkg -s libverto-libev1
  need libss2 dpkg -s libss2
  install_missing
  kdc=$(unpack_debian krb5-kdc)
  kadmin=$(unpack_debian krb5-admin-server)
  export PATH=$kdc/usr/sbin:$kadmin/usr/sbin:$PATH
  KDB_MODULE_DIR=$(echo "$kdc"/usr/lib/*/krb5/plugins/kdb)
  export KDB_MODULE_DIR
fi
install_missing
