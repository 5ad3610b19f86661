# shellcheck shell=bash
need chromium command -v chromium
install_missing
