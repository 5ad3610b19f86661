# An acknowledged verdict does not page.
rule_files: [../rules.yml]
group_eval_order: [offsetwatch.verdicts, offsetwatch.consumers, offsetwatch.cluster]
tests:
  - name: one replica's acknowledgement holds for both, until it ends or that replica goes blind
    interval: 1m
    input_series:
      - {series: 'offsetwatch_up{pod="told"}', values: 1x39 0x20}
      - {series: 'offsetwatch_up{pod="other"}', values: 1x60}
      - {series: 'kafka_risk{pod="other", kind="incident", severity="critical", consumergroup="g", topic="t", team="pay"}', values: 1x60}
      - {series: 'kafka_risk{pod="other", kind="incident", severity="critical", consumergroup="g", topic="ends", team="pay"}', values: 1x60}
      - {series: 'kafka_risk{pod="other", kind="stalled", severity="critical", consumergroup="g", topic="t", team="pay"}', values: 1x60}
      - {series: 'kafka_risk_acknowledged{pod="told", kind="incident", consumergroup="g", topic="t"}', values: _x10 1x50}
      - {series: 'kafka_risk_acknowledged{pod="told", kind="incident", consumergroup="g", topic="ends"}', values: _x10 1x15 stale}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerLostPlace"}', value: 2}
          - &stalled {labels: '{alertname="KafkaConsumerStalled"}', value: 1}
      - {expr: *firing, eval_time: 20m, exp_samples: [*stalled]}
      - {expr: *firing, eval_time: 30m, exp_samples: [*stalled, {labels: '{alertname="KafkaConsumerLostPlace"}', value: 1}]}
      - {expr: *firing, eval_time: 45m, exp_samples: [*stalled, {labels: '{alertname="KafkaConsumerLostPlace"}', value: 2}]}

  - name: a page that is held while Kafka is down can be acknowledged too
    interval: 1m
    input_series:
      - {series: offsetwatch_up, values: 1x9 0x30}
      - {series: 'kafka_risk{kind="expiry", severity="critical", consumergroup="g", topic="t"}', values: 1x19 stale}
      - {series: 'kafka_risk{kind="expiry", severity="notice", consumergroup="g", topic="t"}', values: _x20 1x20}
      - {series: 'kafka_risk_acknowledged{kind="expiry", consumergroup="g", topic="t"}', values: _x20 1x20}
    promql_expr_test:
      - {expr: 'count(ALERTS{consumergroup="g"})', eval_time: 19m, exp_samples: [{value: 2}]}
      - {expr: 'count by (alertname) (ALERTS)', eval_time: 35m, exp_samples: [{labels: '{alertname="OffsetwatchBlind"}', value: 1}]}
