# shellcheck shell=bash
need_server prometheus promtool
