# Values that turn on every part of the chart.
image: {pullSecrets: [puller]}
config:
  kafka: {server: ["127.0.0.1:1"]}
  cluster: {name: production}
  poll: {max_lookups: 5000}
  thresholds: {expiry_page_seconds: 12h, rewind_page_seconds: 0}
  groups:
    - {match: "^billing-", team: payments, stall_after: 1h}
    - {match: "-retired$", page: false}
secrets: {mount: [kafka-client, kafka-ca], env: [zookeeper]}
extraArgs: [--log.format=json]
extraEnv: [{name: OFFSETWATCH_LOG__LEVEL, value: debug}]
replicas: 2
persistence: {storageClassName: fast}
service: {scheme: https, annotations: {a: b}}
serviceMonitor: {enabled: true, labels: {release: monitoring}, endpoint: {tlsConfig: {serverName: offsetwatch}}}
prometheusRule:
  enabled: true
  thresholds:
    "expiry_ticket:ratio": 2/3
    "expiry_ticket:seconds": 30 * 86400
    "expiry_page:ratio": 0.3
    "expiry_page:seconds": 3600
    "protect_page:seconds": 10 * 60
    "retention_page:ratio": "1 / 5"
    "retention_page:seconds": 259200
    "rewind_page:offsets": 1e4 / 3
    "rewind_page:seconds": 600
    "commit_storm:rate": 2000000
  disabled: [KafkaConfigHazard]
  repositoryUrl: https://git.example.com/offsetwatch/
dashboards: {enabled: true, annotations: {grafana_folder: Kafka}}
serviceAccount: {annotations: {a: b}}
podAnnotations: {a: b}
podLabels: {a: b}
nodeSelector: {a: b}
tolerations: [{operator: Exists}]
priorityClassName: monitoring
