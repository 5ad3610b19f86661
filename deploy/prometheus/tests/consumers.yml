# Incidents, retention, stalls, commit storms, and the verdicts that have no alert of their own.
rule_files: [../rules.yml]
group_eval_order: [offsetwatch.verdicts, offsetwatch.consumers, offsetwatch.cluster]
tests:
  - name: several kinds of incident are one page, and a namesake lends it neither words nor numbers
    interval: 1m
    input_series:
      - {series: 'kafka_risk{kind="incident", severity="critical", consumergroup="g", storage="zookeeper", topic="t", team="pay"}', values: _x2 1x18}
      - {series: 'kafka_risk_info{kind="incident", consumergroup="g", storage="zookeeper", topic="t", action="Reset to:", command="zkcli"}', values: _x2 1x18}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", storage="zookeeper", topic="t", kind="beyond_end"}', values: _x2 1x18}
      - {series: 'kafka_consumergroup_incident_timestamp_seconds{consumergroup="g", storage="zookeeper", topic="t", kind="beyond_end"}', values: _x2 100.5x18}
      - {series: 'kafka_consumergroup_incident_offsets{consumergroup="g", storage="zookeeper", topic="t", kind="beyond_end"}', values: _x2 1000x18}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", storage="zookeeper", topic="t", kind="rewound"}', values: _x3 1x17}
      - {series: 'kafka_consumergroup_incident_timestamp_seconds{consumergroup="g", storage="zookeeper", topic="t", kind="rewound"}', values: _x3 170x17}
      - {series: 'kafka_consumergroup_incident_offsets{consumergroup="g", storage="zookeeper", topic="t", kind="rewound"}', values: _x3 2000x17}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", storage="zookeeper", topic="t", kind="skipped"}', values: 0x20}
      - {series: 'kafka_consumergroup_reset_replay_offsets{consumergroup="g", storage="zookeeper", topic="t"}', values: 1000x20}
      - {series: 'kafka_consumergroup_reset_skip_offsets{consumergroup="g", storage="zookeeper", topic="t"}', values: 0x20}
      - {series: 'kafka_risk{kind="incident", severity="critical", consumergroup="g", topic="t"}', values: _x2 1x18}
      - {series: 'kafka_risk_info{kind="incident", consumergroup="g", topic="t", action="Reset to:", command="csv"}', values: _x2 1x18}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", topic="t", kind="expired"}', values: _x2 1x18}
      - {series: 'kafka_consumergroup_incident_open{kafka_cluster="us", consumergroup="g", topic="t", kind="skipped"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 1m, alertname: KafkaConsumerLostPlace}
      - eval_time: 15m
        alertname: KafkaConsumerLostPlace
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: g, storage: zookeeper, topic: t, team: pay}
            exp_annotations:
              summary: Group g has lost its place in topic t
              description: >-
                The harm is done. Its commit was found past the end of the log at 1970-01-01 00:01:40 +0000 UTC (beyond_end, 1000 offsets).
                It jumped back at 1970-01-01 00:02:50 +0000 UTC (rewound, 2000 offsets).
              on_reset: auto.offset.reset=earliest replays 1000 offsets; latest skips 0.
              action: "Reset to: zkcli"
              status_page: /group?name=g
              runbook: docs/runbooks/consumers.md#kafkaconsumerlostplace
          - exp_labels: {severity: critical, consumergroup: g, topic: t}
            exp_annotations:
              summary: Group g has lost its place in topic t
              description: The harm is done. The broker deleted its offsets (expired).
              on_reset: &unknown auto.offset.reset=earliest replays an unknown number of offsets; latest skips an unknown number.
              action: "Reset to: csv"
              status_page: /group?name=g
              runbook: docs/runbooks/consumers.md#kafkaconsumerlostplace

  - name: a name stays text
    interval: 1m
    input_series:
      - {series: 'kafka_risk{kind="incident", severity="critical", consumergroup="a\"} %s {{ 1 }} \\ <é>", topic="t"}', values: 1x5}
      - {series: 'kafka_risk_info{kind="incident", consumergroup="a\"} %s {{ 1 }} \\ <é>", topic="t", action="Run:", command="x ''a\"} %s {{ 1 }} \\ <é>''"}', values: 1x5}
    alert_rule_test:
      - eval_time: 1m
        alertname: KafkaConsumerLostPlace
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: 'a"} %s {{ 1 }} \ <é>', topic: t}
            exp_annotations:
              summary: Group a"} %s {{ 1 }} \ <é> has lost its place in topic t
              description: The harm is done.
              on_reset: *unknown
              action: >-
                Run: x 'a"} %s {{ 1 }} \ <é>'
              status_page: /group?name=a%22%7D+%25s+%7B%7B+1+%7D%7D+%5C+%3C%C3%A9%3E
              runbook: docs/runbooks/consumers.md#kafkaconsumerlostplace

  - name: retention pages after five minutes, and a stall at once
    interval: 1m
    input_series:
      - {series: offsetwatch_up, values: 1x30}
      - {series: 'kafka_risk{kind="retention", severity="critical", consumergroup="g", topic="t"}', values: 1x9 stale}
      - {series: 'kafka_risk_info{kind="retention", consumergroup="g", topic="t", action="Raise the retention."}', values: 1x9 stale}
      - {series: 'kafka_risk{kind="stalled", severity="critical", consumergroup="g", topic="t"}', values: 1x9 stale}
      - {series: 'kafka_risk_info{kind="stalled", consumergroup="g", topic="t", action="Read the logs."}', values: 1x9 stale}
      - {series: 'kafka_consumergroup_lag_seconds{consumergroup="g", topic="t"}', values: 900+60x30}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{consumergroup="g", topic="t", limit="time"}', values: 3600-60x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaRetentionOvertaking}
      - eval_time: 5m
        alertname: KafkaRetentionOvertaking
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: g, topic: t}
            exp_annotations:
              summary: Retention will overtake group g in topic t
              description: Unread records may be deleted in 55m 0s by retention.ms; not sooner.
              on_reset: *unknown
              action: Raise the retention.
              status_page: /group?name=g
              runbook: docs/runbooks/consumers.md#kafkaretentionovertaking
      - eval_time: 0m
        alertname: KafkaConsumerStalled
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: g, topic: t}
            exp_annotations:
              summary: Group g is stalled in topic t
              description: It has members and unread records, but its commit does not move. The oldest has waited 15m 0s. Retention may delete it in 1h 0m 0s.
              on_reset: *unknown
              action: Read the logs.
              status_page: /group?name=g
              runbook: docs/runbooks/consumers.md#kafkaconsumerstalled
      - {eval_time: 9m, alertname: KafkaRisk}
      - {eval_time: 20m, alertname: KafkaConsumerStalled}
      - {eval_time: 20m, alertname: KafkaRetentionOvertaking}

  - name: a consumer that crashes at the same record, again and again, is one page
    interval: 1m
    input_series:
      - {series: 'kafka_risk{kind="stalled", severity="critical", consumergroup="g", topic="t"}', values: 1 stale _x4 1 stale _x4 1 stale}
    promql_expr_test:
      - expr: sum(count_over_time(ALERTS{alertname="KafkaConsumerStalled", alertstate="firing"}[1h]))
        eval_time: 15m
        exp_samples: [{labels: "{}", value: 16}]

  - name: a commit storm is a ticket, without storage
    interval: 1m
    input_series:
      - {series: 'kafka_risk{kind="commit_storm", severity="warning", consumergroup="eager", storage="zookeeper", team="pay"}', values: 1x30}
      - {series: 'kafka_risk_info{kind="commit_storm", consumergroup="eager", storage="zookeeper", action="Commit less."}', values: 1x30}
      - {series: 'kafka_consumergroup_commits_total{consumergroup="eager"}', values: 0+120000x30}
    alert_rule_test:
      - {eval_time: 14m, alertname: KafkaCommitStorm}
      - eval_time: 15m
        alertname: KafkaCommitStorm
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: eager, team: pay}
            exp_annotations:
              summary: Group eager writes 2000 commits a second
              description: They all go to one partition of __consumer_offsets, and slow down every group that shares it.
              action: Commit less.
              status_page: /group?name=eager
              runbook: docs/runbooks/consumers.md#kafkacommitstorm
      - {eval_time: 15m, alertname: KafkaRisk}

  - name: a notice or an unknown raises nothing, and neither do facts without a verdict
    interval: 1m
    input_series:
      - {series: offsetwatch_up, values: 1x40}
      - {series: 'kafka_risk{kind="incident", severity="notice", consumergroup="g", topic="t"}', values: 1x40}
      - {series: 'kafka_risk{kind="expiry", severity="notice", consumergroup="g", topic="t"}', values: 1x40}
      - {series: 'kafka_risk{kind="unsubscribed", severity="notice", consumergroup="g", topic="t"}', values: 1x40}
      - {series: 'kafka_risk{kind="uncommitted", severity="notice", consumergroup="g", topic="t"}', values: 1x40}
      - {series: 'kafka_risk{kind="retention", severity="unknown", consumergroup="g", topic="t"}', values: 1x40}
      - {series: 'kafka_risk{kind="stalled", severity="unknown", consumergroup="g", topic="t"}', values: 1x40}
      - {series: 'kafka_risk{kind="unreadable", severity="unknown", consumergroup="g", topic="t"}', values: 1x40}
      - {series: 'kafka_risk{kind="offline", severity="unknown"}', values: 1x40}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", topic="t", kind="expired"}', values: 1x40}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{consumergroup="g", topic="t"}', values: 100x40}
      - {series: 'offsetwatch_source_up{source="configs"}', values: 0x40}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 40m}

  - name: a verdict without an alert of its own speaks through KafkaRisk
    interval: 1m
    input_series:
      - {series: 'kafka_risk{kafka_cluster="eu", pod="a", kind="stopped", severity="warning", consumergroup="g", topic="t", team="pay"}', values: 1x10}
      - {series: 'kafka_risk_info{kafka_cluster="eu", pod="a", kind="stopped", consumergroup="g", topic="t", title="Stopped", action="Start it.", runbook="docs/a.md#b"}', values: 1x10}
      - {series: 'kafka_risk_since_timestamp_seconds{kafka_cluster="eu", pod="a", kind="stopped", consumergroup="g", topic="t"}', values: 10.5x10}
      - {series: 'kafka_risk{kind="novel", severity="critical", topic="t"}', values: 1x10}
      - {series: 'kafka_risk_info{kind="novel", topic="t", title="Disk fills", action="Run:", command="df", runbook="docs/c.md#d"}', values: 1x10}
      - {series: 'kafka_risk_deadline_timestamp_seconds{kind="novel", topic="t"}', values: 3600x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaRisk}
      - eval_time: 5m
        alertname: KafkaRisk
        exp_alerts:
          - exp_labels: {severity: warning, kind: stopped, kafka_cluster: eu, consumergroup: g, topic: t, team: pay}
            exp_annotations:
              summary: "Stopped: group g, topic t on eu"
              description: The verdict is stopped, since 1970-01-01 00:00:10 +0000 UTC. Its runbook is docs/a.md#b
              action: Start it.
              status_page: /group?name=g&cluster=eu
              runbook: docs/runbooks/README.md#kafkarisk
          - exp_labels: {severity: critical, kind: novel, topic: t}
            exp_annotations:
              summary: "Disk fills: topic t"
              description: The verdict is novel. The harm may come from 1970-01-01 01:00:00 +0000 UTC. Its runbook is docs/c.md#d
              action: "Run: df"
              status_page: /
              runbook: docs/runbooks/README.md#kafkarisk

  - name: a rewind is a ticket until it is critical; a KafkaRisk page outlasts a spell as a warning
    interval: 1m
    input_series:
      - {series: offsetwatch_up, values: 1x30}
      - {series: 'kafka_risk{kind="incident", severity="warning", consumergroup="g", topic="t"}', values: 1x9 stale}
      - {series: 'kafka_risk{kind="incident", severity="critical", consumergroup="g", topic="t"}', values: _x10 1x20}
      - {series: 'kafka_risk{kind="novel", severity="critical"}', values: 1x9 stale _x3 1x16}
      - {series: 'kafka_risk{kind="novel", severity="warning"}', values: _x10 1x3 stale}
    promql_expr_test:
      - expr: sum by (alertname, kind, severity) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KafkaRisk", kind="incident", severity="warning"}', value: 15}
          - {labels: '{alertname="KafkaConsumerLostPlace", severity="critical"}', value: 21}
          - {labels: '{alertname="KafkaRisk", kind="novel", severity="critical"}', value: 26}
