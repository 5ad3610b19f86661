# For offsetwatch --web.config.file, in the format of Prometheus and its exporters.
# Paths are relative to this file.

# tls_server_config:
#   cert_file: server.crt
#   key_file: server.key
#   client_auth_type: RequireAndVerifyClientCert
#   client_ca_file: clients-ca.crt

http_server_config:
  headers:
    X-Content-Type-Options: nosniff

# basic_auth_users:
#   prometheus: <what htpasswd -nBC 10 "" prints after the colon>
