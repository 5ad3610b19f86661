# Offset expiry. The clock starts at 0, and a sample comes each minute.
rule_files: [../rules.yml]
group_eval_order: [offsetwatch.thresholds, offsetwatch.cluster, offsetwatch.consumers]
tests:
  - name: one-day retention gives a ticket at 12 hours and a page at 6
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_policy_info{kafka_cluster="eu", instance="a", consumergroup="bob''s", page="true", team="pay"}', values: 1x400}
      - {series: 'kafka_consumergroup_offset_retention_seconds{kafka_cluster="eu", instance="a", consumergroup="bob''s"}', values: 86400x400}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{kafka_cluster="eu", instance="a", consumergroup="bob''s", topic="t"}', values: 43800x400}
      - {series: 'kafka_consumergroup_offset_expiry_info{kafka_cluster="eu", instance="a", consumergroup="bob''s", topic="t", rule="empty_since", basis="exact"}', values: 1x400}
      - {series: 'kafka_consumergroup_reset_replay_offsets{kafka_cluster="eu", instance="a", consumergroup="bob''s", topic="t"}', values: 12345678x400}
      - {series: 'kafka_consumergroup_reset_skip_offsets{kafka_cluster="eu", instance="a", consumergroup="bob''s", topic="t"}', values: 40x400}
      # The same names on another cluster.
      - {series: 'kafka_consumergroup_reset_skip_offsets{kafka_cluster="us", instance="a", consumergroup="bob''s", topic="t"}', values: 999x400}
    alert_rule_test:
      - {eval_time: 15m, alertname: KafkaOffsetsExpiring}
      - eval_time: 20m
        alertname: KafkaOffsetsExpiring
        exp_alerts:
          - exp_labels: {severity: warning, kafka_cluster: eu, consumergroup: bob's, topic: t, team: pay}
            exp_annotations:
              summary: &summary The offsets of group bob's in topic t on eu will expire
              description: No loss has been seen yet. The broker may delete them from 1970-01-01 12:10:00 +0000 UTC, in 11h 50m 0s. That time is exact (rule empty_since).
              on_reset: &on_reset auto.offset.reset=earliest replays 12345678 offsets; latest skips 40.
              action: &action >-
                Start all of the group's consumers, if only for a moment. They must subscribe to every topic that it has offsets in: one that is left out can lose them at once. Committing again does not help.
                Save the offsets first: offsetwatch offsets --group='bob'\''s' --cluster='eu'
              status_page: &status_page /group?name=bob%27s&cluster=eu
              runbook: docs/runbooks/expiry.md#kafkaoffsetsexpiring
      - {eval_time: 370m, alertname: KafkaOffsetsExpiryImminent}
      - eval_time: 371m
        alertname: KafkaOffsetsExpiryImminent
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: eu, consumergroup: bob's, topic: t, team: pay}
            exp_annotations:
              summary: *summary
              on_reset: *on_reset
              action: *action
              status_page: *status_page
              description: No loss has been seen yet. The broker may delete them from 1970-01-01 12:10:00 +0000 UTC, in 5h 59m 0s. That time is exact (rule empty_since).
              runbook: docs/runbooks/expiry.md#kafkaoffsetsexpiryimminent

  - name: seven-day and unknown retention give a ticket at 3 days and a page at 1; policies and replicas
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_policy_info{instance="a", consumergroup="week", page="true"}', values: 1x20}
      - {series: 'kafka_consumergroup_offset_retention_seconds{instance="a", consumergroup="week"}', values: 604800x20}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{instance="a", consumergroup="week", topic="days4"}', values: 345600x20}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{instance="a", consumergroup="week", topic="hours30"}', values: 108000x20}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{instance="a", consumergroup="week", topic="hours20", partition="0"}', values: 72000x20}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{instance="a", consumergroup="week", topic="hours20", partition="1"}', values: 72001x20}
      - {series: 'kafka_consumergroup_policy_info{instance="b", consumergroup="week", page="true"}', values: 1x20}
      - {series: 'kafka_consumergroup_offset_retention_seconds{instance="b", consumergroup="week"}', values: 604800x20}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{instance="b", consumergroup="week", topic="hours20"}', values: 72000x20}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="untold", page="true"}', values: 1x20}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{consumergroup="untold", topic="hours20"}', values: 72000x20}
      - {series: 'kafka_consumergroup_policy_info{consumergroup="retired", page="false"}', values: 1x20}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{consumergroup="retired", topic="t"}', values: 100x20}
    promql_expr_test:
      - expr: count by (severity, consumergroup, topic) (ALERTS{alertname=~"Kafka.*"})
        eval_time: 10m
        exp_samples:
          - {labels: '{severity="warning", consumergroup="week", topic="hours30"}', value: 1}
          - {labels: '{severity="warning", consumergroup="week", topic="hours20"}', value: 1}
          - {labels: '{severity="critical", consumergroup="week", topic="hours20"}', value: 1}
          - {labels: '{severity="warning", consumergroup="untold", topic="hours20"}', value: 1}
          - {labels: '{severity="critical", consumergroup="untold", topic="hours20"}', value: 1}

  - name: the page lasts through a failed poll and a dead exporter, and ends once the group is seen to run
    interval: 1m
    input_series:
      - {series: 'offsetwatch_up{pod="old"}', values: 1x9 0x9 stale}
      - {series: 'kafka_consumergroup_policy_info{pod="old", consumergroup="g", page="true"}', values: 1x19 stale}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{pod="old", consumergroup="g", topic="t"}', values: 1800x19 stale}
      - {series: 'kafka_consumergroup_offset_expiry_info{pod="old", consumergroup="g", topic="t", rule="last_commit", basis="exact"}', values: 1x9 stale}
      - {series: 'kafka_consumergroup_offset_expiry_info{pod="old", consumergroup="g", topic="t", rule="last_commit", basis="lower_bound"}', values: _x10 1x9 stale}
      - {series: 'offsetwatch_up{pod="new"}', values: _x60 1x20}
      - {series: 'kafka_consumergroup_policy_info{pod="new", consumergroup="g", page="true"}', values: _x60 1x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: KafkaOffsetsExpiryImminent
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: g, topic: t}
            exp_annotations:
              summary: The offsets of group g in topic t will expire
              description: No loss has been seen yet. The broker may delete them from 1970-01-01 00:30:00 +0000 UTC, in 15m 0s. It may be later, but not sooner (rule last_commit).
              on_reset: &unknown auto.offset.reset=earliest replays an unknown number of offsets; latest skips an unknown number.
              action: >-
                Commit the same offsets again. Joining the group without a commit may not help.
                Save the offsets first: offsetwatch offsets --group='g'
              status_page: /group?name=g
              runbook: docs/runbooks/expiry.md#kafkaoffsetsexpiryimminent
      - eval_time: 59m
        alertname: KafkaOffsetsExpiryImminent
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: g, topic: t}
            exp_annotations:
              summary: The offsets of group g in topic t will expire
              on_reset: *unknown
              status_page: /group?name=g
              runbook: docs/runbooks/expiry.md#kafkaoffsetsexpiryimminent
              description: No loss has been seen yet. The broker may delete them from 1970-01-01 00:30:00 +0000 UTC, which has passed. That is the last time known.
              action: "Start the group's consumers, and have them commit. Save the offsets first: offsetwatch offsets --group='g'"
      - {eval_time: 64m, alertname: KafkaOffsetsExpiryImminent}

  - name: a deadline that is unknown or an upper bound is a ticket
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_policy_info{consumergroup="g", page="true"}', values: 1x40}
      - {series: 'kafka_consumergroup_offset_expiry_info{consumergroup="g", topic="t", rule="empty_since", basis="unknown"}', values: 1x9 stale}
      - {series: 'kafka_consumergroup_offset_expiry_info{consumergroup="g", topic="t", rule="empty_since", basis="upper_bound"}', values: _x10 1x30}
      - {series: 'kafka_consumergroup_offset_expiry_info{consumergroup="g", topic="safe", rule="empty_since", basis="lower_bound"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 29m, alertname: KafkaOffsetsDeadlineUncertain}
      - eval_time: 30m
        alertname: KafkaOffsetsDeadlineUncertain
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: g, topic: t}
            exp_annotations:
              summary: The offsets of group g in topic t may expire without warning
              description: Their deadline is unknown, or the group was already idle when it was first seen.
              action: Save the offsets and renew them. Let offsetwatch read __consumer_offsets and the brokers' settings.
              status_page: /group?name=g
              runbook: docs/runbooks/expiry.md#kafkaoffsetsdeadlineuncertain

  - name: an abandoned topic is a ticket, and pages neither before nor after its offsets expire
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_policy_info{consumergroup="g", page="true"}', values: 1x120}
      - {series: 'kafka_consumergroup_offset_expiry_info{consumergroup="g", topic="t", rule="unsubscribed", basis="exact"}', values: 1x39 stale}
      - {series: 'kafka_consumergroup_offset_expiry_timestamp_seconds{consumergroup="g", topic="t"}', values: 2400x39 stale}
      - {series: 'kafka_consumergroup_incident_open{consumergroup="g", topic="t", kind="expired"}', values: _x40 0x80}
    alert_rule_test:
      - {eval_time: 29m, alertname: KafkaOffsetsUnsubscribed}
      - eval_time: 30m
        alertname: KafkaOffsetsUnsubscribed
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: g, topic: t}
            exp_annotations:
              summary: The offsets of group g in topic t will expire
              description: No loss has been seen yet. The broker may delete them from 1970-01-01 00:40:00 +0000 UTC, in 10m 0s. That time is exact (rule unsubscribed).
              on_reset: *unknown
              action: The group runs, but no member subscribes to this topic. Subscribe again, or delete the offsets if that is intended.
              status_page: /group?name=g
              runbook: docs/runbooks/expiry.md#kafkaoffsetsunsubscribed
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{severity="critical", consumergroup="g"}[3h])', eval_time: 2h}
