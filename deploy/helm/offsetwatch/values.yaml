image:
  # Where you pushed the image that the Dockerfile builds.
  repository: offsetwatch
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The config file; see docs/configuration.md. It goes into a ConfigMap, so keep passwords out of it.
# The chart sets state.dir and web.listen-address.
config: {}
#  kafka:
#    server: [kafka-bootstrap:9092]
#  cluster:
#    name: production
#  thresholds:
#    expiry_page_seconds: 12h
#  groups:
#    - {match: "^billing-", team: payments}

secrets:
  # Existing Secrets, each mounted at /etc/offsetwatch/secrets/<name>/.
  mount: []
  # Existing Secrets whose keys are variables, such as OFFSETWATCH_SASL__PASSWORD.
  env: []

extraArgs: []
extraEnv: []

# Processes that share a very large cluster. More than one needs Kubernetes 1.28.
shards: 1
# Of each shard. Every pod has its own volume, and the alerts do not double.
replicas: 1
# The pods only hold their volumes, and nothing is watched. docs/shards.md uses it to change shards.
maintenance: false

persistence:
  # Without it, incidents and the offsets from before them are lost with the pod.
  enabled: true
  size: 1Gi
  storageClassName: ""

service:
  port: 9308
  # https if the exporter serves TLS. Probes and the ServiceMonitor follow it.
  scheme: http
  annotations: {}

# tcp if the exporter demands client certificates, which the kubelet does not have.
probes: http

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  # Any fields of a ServiceMonitor's endpoint, such as tlsConfig, basicAuth or relabelings.
  endpoint:
    interval: 30s
# Turn it on in one release for each Prometheus: the rules cover every exporter.
prometheusRule:
  enabled: false
  labels: {}
  # Another way to write config.thresholds, which wins: {"expiry_page:ratio": 0.3, "expiry_ticket:seconds": "2 * 86400"}.
  # They go to this release's exporter, whether or not the rules are enabled.
  thresholds: {}
  # Names of alerts to leave out.
  disabled: []
  # Where this repository's files can be read. It gives each alert a runbook_url.
  repositoryUrl: ""

# A ConfigMap for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

serviceAccount:
  # For example, to name a cloud role.
  annotations: {}

resources:
  requests: {cpu: 50m, memory: 128Mi}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
