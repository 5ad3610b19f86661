# Incidents, stalls and commit storms.
rule_files: [../rules.yml]
group_eval_order: [offsetwatch.thresholds, offsetwatch.cluster, offsetwatch.consumers]
tests:
  - name: a page fires from before the expiry until the offsets are back
    interval: 1m
    input_series:
      - {series: offsetwatch_up, values: 1x60}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="g", page="true"}', values: 1x60}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{consumergroup="g", topic="t"}', values: 600x9 stale}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", topic="t", kind="expired"}', values: _x10 1x29 0x20}
    promql_expr_test:
      - expr: count_over_time(count(ALERTS{severity="critical", alertstate="firing"})[38m30s:1m])
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 39}]
      - {expr: ALERTS, eval_time: 44m}

  - name: several kinds of incident are one page
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_policy_info{consumergroup="g", storage="zookeeper", page="true", team="pay"}', values: 1x20}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", storage="zookeeper", topic="t", kind="beyond_end"}', values: _x2 1x18}
      - {series: 'kafka_consumergroup_incident_timestamp_seconds{consumergroup="g", storage="zookeeper", topic="t", kind="beyond_end"}', values: _x2 100.5x18}
      - {series: 'kafka_consumergroup_incident_offsets{consumergroup="g", storage="zookeeper", topic="t", kind="beyond_end"}', values: _x2 1000x18}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", storage="zookeeper", topic="t", kind="rewound"}', values: _x3 1x17}
      - {series: 'kafka_consumergroup_incident_timestamp_seconds{consumergroup="g", storage="zookeeper", topic="t", kind="rewound"}', values: _x3 170x17}
      - {series: 'kafka_consumergroup_incident_offsets{consumergroup="g", storage="zookeeper", topic="t", kind="rewound"}', values: _x3 2000x17}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", storage="zookeeper", topic="t", kind="skipped"}', values: 0x20}
      - {series: 'kafka_consumergroup_reset_replay_offsets{consumergroup="g", storage="zookeeper", topic="t"}', values: 1000x20}
      - {series: 'kafka_consumergroup_reset_skip_offsets{consumergroup="g", storage="zookeeper", topic="t"}', values: 0x20}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="console-consumer-1", page="false"}', values: 1x20}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="console-consumer-1", topic="t", kind="expired"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 1m, alertname: KafkaConsumerLostPlace}
      - eval_time: 15m
        alertname: KafkaConsumerLostPlace
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: g, storage: zookeeper, topic: t, team: pay}
            exp_annotations:
              summary: Group g has lost its place in topic t
              description: >-
                The harm is done. The log was cut from under its commit at 1970-01-01 00:01:40 +0000 UTC (beyond_end, 1000 offsets).
                It jumped back at 1970-01-01 00:02:50 +0000 UTC (rewound, 2000 offsets).
              on_reset: auto.offset.reset=earliest replays 1000 offsets; latest skips 0.
              action: >-
                Stop the group's consumers, or keep them stopped. Then reset the group to the output of:
                offsetwatch offsets --before-incident --group='g' --topic='t' --format=zkcli
              status_page: /group?name=g
              runbook: docs/runbooks/consumers.md#kafkaconsumerlostplace

  - name: a rewind pages only if it is large and lasts; a commit below the log start alone never does
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_policy_info{consumergroup="g", page="true"}', values: 1x20}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", topic="small", kind="rewound"}', values: 1x20}
      - {series: 'kafka_consumergroup_incident_timestamp_seconds{consumergroup="g", topic="small", kind="rewound"}', values: 0x20}
      - {series: 'kafka_consumergroup_incident_offsets{consumergroup="g", topic="small", kind="rewound"}', values: 2x20}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", topic="recovers", kind="rewound"}', values: 1x3 0x16}
      - {series: 'kafka_consumergroup_incident_timestamp_seconds{consumergroup="g", topic="recovers", kind="rewound"}', values: 0x20}
      - {series: 'kafka_consumergroup_incident_offsets{consumergroup="g", topic="recovers", kind="rewound"}', values: 5000x20}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", topic="real", kind="rewound"}', values: 1x20}
      - {series: 'kafka_consumergroup_incident_timestamp_seconds{consumergroup="g", topic="real", kind="rewound"}', values: 0x20}
      - {series: 'kafka_consumergroup_incident_offsets{consumergroup="g", topic="real", kind="rewound"}', values: 1000x20}
      - {series: 'kafka_consumergroup_offset_below_log_start{consumergroup="g", topic="g-repartition"}', values: 500x20}
    promql_expr_test:
      - expr: count by (topic) (count_over_time(ALERTS{consumergroup="g"}[1h]))
        eval_time: 20m
        exp_samples: [{labels: '{topic="real"}', value: 1}]

  - name: a stall pages until it is seen to end; a stopped job, a quiet topic and a large lag do not
    interval: 1m
    input_series:
      - {series: offsetwatch_up, values: 1x9 0x9 1x30}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="g", page="true"}', values: 1x50}
      - {series: 'kafka_consumergroup_progress{consumergroup="g", topic="t", status="stalled"}', values: 1x9 stale}
      - {series: 'kafka_consumergroup_lag_seconds{consumergroup="g", topic="t"}', values: 900+60x9 stale}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{consumergroup="g", topic="t", limit="time"}', values: 259200-60x9 stale}
      - {series: 'kafka_consumergroup_unknown_partitions{consumergroup="g", topic="t", value="lag", reason="no_leader"}', values: _x20 1x9 stale}
      - {series: 'kafka_consumergroup_progress{consumergroup="g", topic="t", status="catching_up"}', values: _x30 1x20}
      - {series: 'kafka_consumergroup_progress{consumergroup="g", topic="batch", status="stopped"}', values: 1x50}
      - {series: 'kafka_consumergroup_progress{consumergroup="g", topic="quiet", status="caught_up"}', values: 1x50}
      - {series: 'kafka_consumergroup_progress{consumergroup="g", topic="quiet", status="stalled"}', values: 0x50}
      - {series: 'kafka_consumergroup_progress{consumergroup="g", topic="busy", status="falling_behind"}', values: 1x50}
      - {series: 'kafka_consumergroup_lag_sum{consumergroup="g", topic="busy"}', values: 9000000+1000x50}
    alert_rule_test:
      - eval_time: 5m
        alertname: KafkaConsumerStalled
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: g, topic: t}
            exp_annotations:
              summary: Group g is stalled in topic t
              description: It has members and unread records, but its commit does not move. The oldest has waited 20m 0s. Retention may delete it in 2d 23h 55m 0s.
              on_reset: auto.offset.reset=earliest replays an unknown number of offsets; latest skips an unknown number.
              action: Look in the consumers' logs for a record that fails again and again, a blocked call or endless rebalances.
              status_page: /group?name=g
              runbook: docs/runbooks/consumers.md#kafkaconsumerstalled
      - {eval_time: 41m, alertname: KafkaConsumerStalled}
    promql_expr_test:
      - expr: sum by (topic) (count_over_time(ALERTS{consumergroup="g", alertstate="firing"}[1h]))
        eval_time: 29m
        exp_samples: [{labels: '{topic="t"}', value: 30}]

  - name: a consumer that crashes at the same record, again and again, is one page
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_policy_info{consumergroup="g", page="true"}', values: 1x20}
      - {series: 'kafka_consumergroup_progress{consumergroup="g", topic="t", status="stalled"}', values: 1 stale _x4 1 stale _x4 1 stale}
    promql_expr_test:
      - expr: sum(count_over_time(ALERTS{alertname="KafkaConsumerStalled", alertstate="firing"}[1h]))
        eval_time: 15m
        exp_samples: [{labels: "{}", value: 16}]

  - name: a commit storm is a ticket, whatever the group's policy
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_policy_info{consumergroup="eager", page="false", team="pay"}', values: 1x30}
      - {series: 'kafka_consumergroup_commits_total{consumergroup="eager"}', values: 0+120000x30}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="wide", page="true"}', values: 1x30}
      - {series: 'kafka_consumergroup_commits_total{consumergroup="wide"}', values: 0+12000x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: KafkaCommitStorm}
      - eval_time: 25m
        alertname: KafkaCommitStorm
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: eager, team: pay}
            exp_annotations:
              summary: Group eager writes 2000 commits a second
              description: They all go to one partition of __consumer_offsets, and slow down every group that shares it.
              action: Have the application commit per batch or per interval, not per record.
              status_page: /group?name=eager
              runbook: docs/runbooks/consumers.md#kafkacommitstorm
