# Log retention. Each group's name says what it does.
rule_files: [../rules.yml]
group_eval_order: [offsetwatch.thresholds, offsetwatch.cluster, offsetwatch.consumers]
tests:
  - name: the notice is a quarter of the topic's retention, and at most a day
    interval: 1m
    input_series:
      - {series: 'kafka_topic_retention_seconds{instance="a", topic="hours4"}', values: 14400x40}
      - {series: 'kafka_topic_retention_seconds{instance="a", topic="week"}', values: 604800x40}
      - {series: 'kafka_consumergroup_policy_info{instance="a", consumergroup="stopped", page="true"}', values: 1x40}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{instance="a", consumergroup="stopped", topic="hours4", limit="time"}', values: 4500-60x40}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{instance="a", consumergroup="stopped", topic="week", limit="time"}', values: 88200-60x40}
      - {series: 'kafka_consumergroup_reset_replay_offsets{instance="a", consumergroup="stopped", topic="hours4"}', values: 100x40}
      - {series: 'kafka_consumergroup_reset_skip_offsets{instance="a", consumergroup="stopped", topic="hours4"}', values: 900x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: KafkaRetentionOvertaking}
      - eval_time: 21m
        alertname: KafkaRetentionOvertaking
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: stopped, topic: hours4}
            exp_annotations:
              summary: Retention will overtake group stopped in topic hours4
              description: Unread records may be deleted in 54m 0s by retention.ms; not sooner.
              on_reset: auto.offset.reset=earliest replays 100 offsets; latest skips 900.
              action: Raise the topic's retention, which takes effect at once. Then start or speed up the consumers.
              status_page: /group?name=stopped
              runbook: docs/runbooks/consumers.md#kafkaretentionovertaking
    promql_expr_test:
      - {expr: 'count(ALERTS{topic="week", alertstate="firing"})', eval_time: 35m}
      - {expr: 'count(ALERTS{topic="week", alertstate="firing"})', eval_time: 36m, exp_samples: [{labels: "{}", value: 1}]}

  - name: a consumer that will make it is left alone
    interval: 1m
    input_series:
      - {series: 'kafka_topic_retention_seconds{topic="t"}', values: 604800x30}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="gains", page="true"}', values: 1x30}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{consumergroup="gains", topic="t", limit="time"}', values: -600+120x30}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="barely-slips", page="true"}', values: 1x30}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{consumergroup="barely-slips", topic="t", limit="time"}', values: 72000-1x30}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="drains-a-burst", page="true"}', values: 1x30}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{consumergroup="drains-a-burst", topic="t", limit="time"}', values: 36000-59x30}
      - {series: 'kafka_consumergroup_lag_sum{consumergroup="drains-a-burst", topic="t"}', values: 60000-1000x30}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="drains-a-burst", storage="zookeeper", page="true"}', values: 1x30}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{consumergroup="drains-a-burst", storage="zookeeper", topic="t", limit="time"}', values: 36000-59x30}
      - {series: 'kafka_consumergroupzookeeper_lag_sum{consumergroup="drains-a-burst", topic="t"}', values: 60000-1000x30}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="abandoned", page="true"}', values: 1x30}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{consumergroup="abandoned", topic="t", limit="time"}', values: 600-60x30}
      - {series: 'kafka_consumergroup_progress{consumergroup="abandoned", topic="t", status="unsubscribed"}', values: 1x30}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="drains-too-slowly", page="true"}', values: 1x30}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{consumergroup="drains-too-slowly", topic="t", limit="time"}', values: 36000-59x30}
      - {series: 'kafka_consumergroup_lag_sum{consumergroup="drains-too-slowly", topic="t"}', values: 60000-10x30}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="one-partition-stuck", page="true"}', values: 1x30}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{consumergroup="one-partition-stuck", topic="t", partition="0", limit="time"}', values: 600+600x30}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{consumergroup="one-partition-stuck", topic="t", partition="1", limit="time"}', values: -60-60x30}
      - {series: 'kafka_consumergroup_lag_sum{consumergroup="one-partition-stuck", topic="t"}', values: 60000+1000x30}
    promql_expr_test:
      - expr: count by (consumergroup) (count_over_time(ALERTS{topic="t", alertstate="firing"}[1h]))
        eval_time: 30m
        exp_samples:
          - {labels: '{consumergroup="drains-too-slowly"}', value: 1}
          - {labels: '{consumergroup="one-partition-stuck"}', value: 1}

  - name: a loose first bound is given a quarter of an hour
    interval: 1m
    input_series:
      - {series: 'kafka_topic_retention_seconds{topic="t"}', values: 604800x30}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="g", page="true"}', values: 1x30}
      - {series: 'kafka_consumergroup_retention_headroom_seconds{consumergroup="g", topic="t", limit="time"}', values: 0-60x30}
      - {series: 'kafka_consumergroup_unknown_partitions{consumergroup="g", topic="t", value="time_lag", reason="pending"}', values: 1x30}
    promql_expr_test:
      - {expr: 'count(ALERTS{topic="t"})', eval_time: 14m}
      - {expr: 'count(ALERTS{topic="t", alertstate="firing"})', eval_time: 20m, exp_samples: [{labels: "{}", value: 1}]}

  - name: by size, and through an outage
    interval: 1m
    input_series:
      - {series: offsetwatch_up, values: 1x9 0x30}
      - {series: 'kafka_topic_retention_bytes{topic="t"}', values: 1000000x9 stale}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="loses", page="true"}', values: 1x40}
      - {series: 'kafka_consumergroup_retention_headroom_bytes{consumergroup="loses", topic="t"}', values: 200000-1000x9 stale}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="gains", page="true"}', values: 1x40}
      - {series: 'kafka_consumergroup_retention_headroom_bytes{consumergroup="gains", topic="t"}', values: 100000+1000x9 stale}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="has-room", page="true"}', values: 1x40}
      - {series: 'kafka_consumergroup_retention_headroom_bytes{consumergroup="has-room", topic="t"}', values: 900000-1000x9 stale}
    promql_expr_test:
      - expr: count by (consumergroup) (ALERTS{topic="t", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{consumergroup="loses"}', value: 1}]
