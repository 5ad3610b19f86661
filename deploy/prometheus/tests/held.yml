# A page does not end because its evidence is gone.
rule_files: [../rules.yml]
group_eval_order: [offsetwatch.verdicts, offsetwatch.consumers, offsetwatch.cluster]
tests:
  - name: a page and its newest remedy last through a dead exporter, until the group is seen to be safe
    interval: 1m
    input_series:
      - {series: 'offsetwatch_up{pod="old"}', values: 1x9 0x9 stale}
      - {series: 'kafka_risk{pod="old", kind="expiry", severity="critical", consumergroup="g", topic="t"}', values: 1x19 stale}
      - {series: 'kafka_risk_info{pod="old", kind="expiry", consumergroup="g", topic="t", action="First."}', values: 1x4 stale}
      - {series: 'kafka_risk_info{pod="old", kind="expiry", consumergroup="g", topic="t", action="Newest:", command="save"}', values: _x5 1x4 stale _x4 1x4 stale}
      - {series: 'kafka_risk_info{pod="old", kind="expiry", consumergroup="g", topic="t", action="Passing."}', values: _x10 1x4 stale}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{pod="old", consumergroup="g", topic="t"}', values: 1800x19 stale}
      - {series: 'offsetwatch_up{pod="new"}', values: _x60 1x20}
    alert_rule_test:
      - eval_time: 59m
        alertname: KafkaOffsetsExpiryImminent
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: g, topic: t}
            exp_annotations:
              summary: The offsets of group g in topic t will expire
              description: No loss has been seen yet. The broker may delete them from 1970-01-01 00:30:00 +0000 UTC, which has passed. That is the last time known.
              on_reset: &unknown auto.offset.reset=earliest replays an unknown number of offsets; latest skips an unknown number.
              action: "Newest: save"
              status_page: /group?name=g
              runbook: docs/runbooks/expiry.md#kafkaoffsetsexpiryimminent
      - {eval_time: 64m, alertname: KafkaOffsetsExpiryImminent}

  - name: every page is held for six hours, but no ticket, and no page that had not begun
    interval: 1m
    input_series:
      - {series: offsetwatch_up, values: 1x9 stale}
      - {series: 'kafka_risk{kind="incident", severity="critical", consumergroup="g", storage="zookeeper", topic="t", team="pay"}', values: 1x9 stale}
      - {series: 'kafka_risk{kind="retention", severity="critical", consumergroup="g", topic="t"}', values: 1x9 stale}
      - {series: 'kafka_risk{kind="retention", severity="critical", consumergroup="late", topic="t"}', values: _x8 1 1 stale}
      - {series: 'kafka_risk{kind="stalled", severity="critical", consumergroup="g", topic="t"}', values: 1x9 stale}
      - {series: 'kafka_risk{kind="offline", severity="critical"}', values: 1x9 stale}
      - {series: 'kafka_risk{kind="under_min_isr", severity="critical"}', values: 1x9 stale}
      - {series: 'kafka_risk{kind="novel", severity="critical", check="c", source="s"}', values: 1x9 stale}
      - {series: 'kafka_risk{kind="stopped", severity="warning", consumergroup="g", topic="t"}', values: 1x9 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 6h
        exp_samples:
          - {labels: '{alertname="KafkaConsumerLostPlace"}', value: 1}
          - {labels: '{alertname="KafkaRetentionOvertaking"}', value: 1}
          - {labels: '{alertname="KafkaConsumerStalled"}', value: 1}
          - {labels: '{alertname="KafkaPartitionsOffline"}', value: 1}
          - {labels: '{alertname="KafkaPartitionsUnderMinIsr"}', value: 1}
          - {labels: '{alertname="KafkaRisk"}', value: 1}
          - {labels: '{alertname="OffsetwatchAbsent"}', value: 1}
      - expr: count by (alertname) (ALERTS)
        eval_time: 6h25m
        exp_samples: [{labels: '{alertname="OffsetwatchAbsent"}', value: 1}]

  - name: after a restart without state, a page keeps its own remedy until the exporter can judge again
    interval: 1m
    input_series:
      - {series: 'offsetwatch_up{pod="old"}', values: 1x9 stale}
      - {series: 'kafka_risk{pod="old", kind="stalled", severity="critical", consumergroup="g", topic="t"}', values: 1x9 stale}
      - {series: 'kafka_risk_info{pod="old", kind="stalled", consumergroup="g", topic="t", action="Read the logs."}', values: 1x9 stale}
      - {series: 'kafka_risk{pod="old", kind="retention", severity="critical", consumergroup="g", topic="leaderless"}', values: 1x9 stale}
      - {series: 'kafka_risk{pod="old", kind="retention", severity="critical", consumergroup="g", topic="gets-away"}', values: 1x9 stale}
      - {series: 'offsetwatch_up{pod="new"}', values: _x11 1x50}
      - {series: 'kafka_risk{pod="new", kind="stalled", severity="unknown", consumergroup="g", topic="t"}', values: _x12 1x27 stale}
      - {series: 'kafka_risk_info{pod="new", kind="stalled", consumergroup="g", topic="t", action="Wait."}', values: _x12 1x27 stale}
      - {series: 'kafka_consumergroup_unknown_partitions{pod="new", consumergroup="g", topic="leaderless", value="lag", reason="no_leader"}', values: _x11 1x28 stale}
      - {series: 'kafka_risk{pod="new", kind="retention", severity="notice", consumergroup="g", topic="gets-away"}', values: _x11 1x50}
    alert_rule_test:
      - eval_time: 39m
        alertname: KafkaConsumerStalled
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: g, topic: t}
            exp_annotations:
              summary: Group g is stalled in topic t
              description: It has members and unread records, but its commit does not move.
              on_reset: *unknown
              action: Read the logs.
              status_page: /group?name=g
              runbook: docs/runbooks/consumers.md#kafkaconsumerstalled
    promql_expr_test:
      - expr: count by (topic) (ALERTS{alertname="KafkaRetentionOvertaking", alertstate="firing"})
        eval_time: 39m
        exp_samples: [{labels: '{topic="leaderless"}', value: 1}]
      - {expr: ALERTS, eval_time: 51m}
