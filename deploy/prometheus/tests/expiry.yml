# Offset expiry. The clock starts at 0, and a sample comes each minute.
rule_files: [../rules.yml]
group_eval_order: [offsetwatch.verdicts, offsetwatch.consumers, offsetwatch.cluster]
tests:
  - name: a ticket, then a page beside it; the ticket does not close when the severity changes
    interval: 1m
    input_series:
      - {series: 'kafka_risk{kafka_cluster="eu", instance="a", kind="expiry", severity="warning", consumergroup="bob''s", topic="t", team="pay"}', values: 1x19 stale}
      - {series: 'kafka_risk{kafka_cluster="eu", instance="a", kind="expiry", severity="critical", consumergroup="bob''s", topic="t", team="pay"}', values: _x20 1x30}
      - {series: 'kafka_risk_info{kafka_cluster="eu", instance="a", kind="expiry", consumergroup="bob''s", topic="t", action="Save them:", command="offsetwatch offsets --group=''bob''\\''''s''"}', values: 1x50}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{kafka_cluster="eu", instance="a", consumergroup="bob''s", topic="t"}', values: 22800x50}
      - {series: 'kafka_consumergroup_offset_expiry_info{kafka_cluster="eu", instance="a", consumergroup="bob''s", topic="t", rule="empty_since", basis="exact"}', values: 1x50}
      - {series: 'kafka_consumergroup_reset_replay_offsets{kafka_cluster="eu", instance="a", consumergroup="bob''s", topic="t"}', values: 12345678x50}
      - {series: 'kafka_consumergroup_reset_skip_offsets{kafka_cluster="eu", instance="a", consumergroup="bob''s", topic="t"}', values: 40x50}
      # The same names on another cluster.
      - {series: 'kafka_consumergroup_reset_skip_offsets{kafka_cluster="us", instance="a", consumergroup="bob''s", topic="t"}', values: 999x50}
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaOffsetsExpiring}
      - eval_time: 5m
        alertname: KafkaOffsetsExpiring
        exp_alerts:
          - exp_labels: {severity: warning, kafka_cluster: eu, consumergroup: bob's, topic: t, team: pay}
            exp_annotations:
              summary: &summary The offsets of group bob's in topic t on eu will expire
              description: No loss has been seen yet. The broker may delete them from 1970-01-01 06:20:00 +0000 UTC, in 6h 15m 0s. That time is exact (rule empty_since).
              on_reset: &on_reset auto.offset.reset=earliest replays 12345678 offsets; latest skips 40.
              action: &action >-
                Save them: offsetwatch offsets --group='bob'\''s'
              status_page: &status_page /group?name=bob%27s&cluster=eu
              runbook: docs/runbooks/expiry.md#kafkaoffsetsexpiring
      - {eval_time: 19m, alertname: KafkaOffsetsExpiryImminent}
      - eval_time: 20m
        alertname: KafkaOffsetsExpiryImminent
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: eu, consumergroup: bob's, topic: t, team: pay}
            exp_annotations:
              summary: *summary
              description: No loss has been seen yet. The broker may delete them from 1970-01-01 06:20:00 +0000 UTC, in 6h 0m 0s. That time is exact (rule empty_since).
              on_reset: *on_reset
              action: *action
              status_page: *status_page
              runbook: docs/runbooks/expiry.md#kafkaoffsetsexpiryimminent
    promql_expr_test:
      - expr: sum by (alertname) (count_over_time(ALERTS{consumergroup!="", alertstate="firing"}[1h]))
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="KafkaOffsetsExpiring"}', value: 46}
          - {labels: '{alertname="KafkaOffsetsExpiryImminent"}', value: 31}

  - name: a page fires from before the expiry until the offsets are back
    interval: 1m
    input_series:
      - {series: offsetwatch_up, values: 1x60}
      - {series: 'kafka_risk{kind="expiry", severity="critical", consumergroup="g", topic="t"}', values: 1x9 stale}
      - {series: 'kafka_risk{kind="incident", severity="critical", consumergroup="g", topic="t"}', values: _x10 1x29 stale}
    promql_expr_test:
      - expr: count_over_time(count(ALERTS{severity="critical", alertstate="firing"})[38m30s:1m])
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 39}]
      - {expr: ALERTS, eval_time: 44m}

  - name: an uncertain deadline and a dropped topic are tickets
    interval: 1m
    input_series:
      - {series: offsetwatch_up, values: 1x40}
      - {series: 'kafka_risk{kind="deadline_uncertain", severity="warning", consumergroup="g", topic="old"}', values: 1x40}
      - {series: 'kafka_risk_info{kind="deadline_uncertain", consumergroup="g", topic="old", action="Renew them."}', values: 1x40}
      - {series: 'kafka_risk{kind="unsubscribed", severity="warning", consumergroup="g", topic="t"}', values: 1x40}
      - {series: 'kafka_risk_info{kind="unsubscribed", consumergroup="g", topic="t", action="Subscribe again."}', values: 1x40}
      - {series: 'kafka_consumergroup_offset_expiry_info{consumergroup="g", topic="t", rule="unsubscribed", basis="exact"}', values: 1x40}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{consumergroup="g", topic="t"}', values: 2400x40}
    alert_rule_test:
      - {eval_time: 29m, alertname: KafkaOffsetsDeadlineUncertain}
      - eval_time: 30m
        alertname: KafkaOffsetsDeadlineUncertain
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: g, topic: old}
            exp_annotations:
              summary: The offsets of group g in topic old may expire without warning
              description: Their deadline is unknown, or the group was already idle when it was first seen.
              action: Renew them.
              status_page: /group?name=g
              runbook: docs/runbooks/expiry.md#kafkaoffsetsdeadlineuncertain
      - {eval_time: 29m, alertname: KafkaOffsetsUnsubscribed}
      - eval_time: 30m
        alertname: KafkaOffsetsUnsubscribed
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: g, topic: t}
            exp_annotations:
              summary: The offsets of group g in topic t will expire
              description: No loss has been seen yet. The broker may delete them from 1970-01-01 00:40:00 +0000 UTC, in 10m 0s. That time is exact (rule unsubscribed).
              on_reset: auto.offset.reset=earliest replays an unknown number of offsets; latest skips an unknown number.
              action: Subscribe again.
              status_page: /group?name=g
              runbook: docs/runbooks/expiry.md#kafkaoffsetsunsubscribed
      - {eval_time: 30m, alertname: KafkaRisk}
