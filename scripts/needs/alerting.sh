# shellcheck shell=bash
need_server prometheus promtool
need_server prometheus-alertmanager prometheus-alertmanager

# Debian's Alertmanager does not start without its templates, and looks for them in one place only.
templates=/usr/share/prometheus/alertmanager
if [[ ! -e $templates/default.tmpl ]]; then
  unpacked=$(unpack_debian prometheus-alertmanager)
  copy=(install -D -m 0644 -t "$templates" "$unpacked$templates"/*.tmpl)
  if ! { "${copy[@]}" || sudo -n "${copy[@]}"; } 2>/dev/null; then
    echo "Run this as root, then start again: ${copy[*]}" >&2
    exit 1
  fi
fi
