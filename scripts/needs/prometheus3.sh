# shellcheck shell=bash
need_prometheus_3
# PROMETHEUS=3 runs every test on it, and not only those that ask for it.
if [[ ${PROMETHEUS:-} == 3 ]]; then PATH=$PROMETHEUS_3:$PATH; fi
