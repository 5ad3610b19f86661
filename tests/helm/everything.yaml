# Values that turn on every part of the chart.
image: {pullSecrets: [puller]}
config:
  kafka: {server: ["127.0.0.1:1"]}
  cluster: {name: production}
  poll: {max_lookups: 5000}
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
  thresholds: {"expiry_page:ratio": 0.3, "commit_storm:rate": 2000000}
  disabled: [KafkaConfigHazard]
  repositoryUrl: https://git.example.com/offsetwatch/
dashboards: {enabled: true, annotations: {grafana_folder: Kafka}}
serviceAccount: {annotations: {a: b}}
podAnnotations: {a: b}
podLabels: {a: b}
nodeSelector: {a: b}
tolerations: [{operator: Exists}]
priorityClassName: monitoring
