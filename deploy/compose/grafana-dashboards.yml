apiVersion: 1
providers:
  - name: offsetwatch
    type: file
    options:
      path: /etc/grafana/dashboards
