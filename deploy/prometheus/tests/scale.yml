# Shards and replicas.
rule_files: [../rules.yml]
group_eval_order: [offsetwatch.verdicts, offsetwatch.consumers, offsetwatch.cluster]
tests:
  - name: a shard goes away, and then the last replica of it
    interval: 1m
    input_series:
      - {series: 'offsetwatch_shards{job="ow", instance="a", shard="0"}', values: 2x40}
      - {series: 'offsetwatch_up{job="ow", instance="a"}', values: 1x40}
      - {series: 'offsetwatch_source_up{job="ow", instance="a", source="groups"}', values: 1x40}
      - {series: 'offsetwatch_shards{job="ow", instance="b", shard="1"}', values: 2x9 stale}
      - {series: 'offsetwatch_up{job="ow", instance="b"}', values: 1x9 stale}
      - {series: 'offsetwatch_source_up{job="ow", instance="b", source="groups"}', values: 1x9 stale}
      - {series: 'offsetwatch_shards{job="ow", instance="c", shard="1"}', values: 2x19 stale}
      - {series: 'offsetwatch_up{job="ow", instance="c"}', values: 1x19 stale}
      - {series: 'offsetwatch_source_up{job="ow", instance="c", source="groups"}', values: 1x19 stale}
    alert_rule_test:
      - {eval_time: 24m, alertname: OffsetwatchShardMissing}
      - {eval_time: 30m, alertname: OffsetwatchAbsent}
      - eval_time: 25m
        alertname: OffsetwatchShardMissing
        exp_alerts:
          - exp_labels: {severity: critical, job: ow}
            exp_annotations:
              summary: Shards of offsetwatch are down or blind
              description: Their groups can lose offsets and records without a page.
              action: Find the index that offsetwatch_shards lacks, or whose offsetwatch_up is 0, and start or repair it.
              runbook: docs/runbooks/exporter.md#offsetwatchshardmissing

  - name: one shard is partly blind, and one drops groups
    interval: 1m
    input_series:
      - {series: 'offsetwatch_shards{job="ow", instance="a", shard="0"}', values: 2x40}
      - {series: 'offsetwatch_up{job="ow", instance="a"}', values: 1x40}
      - {series: 'offsetwatch_source_up{job="ow", instance="a", source="groups"}', values: 1x40}
      - {series: 'offsetwatch_shards{job="ow", instance="b", shard="1"}', values: 2x40}
      - {series: 'offsetwatch_up{job="ow", instance="b"}', values: 1x40}
      - {series: 'offsetwatch_source_up{job="ow", instance="b", source="groups"}', values: 0x40}
      - {series: 'kafka_risk{job="ow", instance="b", kind="partly_blind", source="groups", severity="warning"}', values: 1x40}
      - {series: 'kafka_risk_info{job="ow", instance="b", kind="partly_blind", source="groups", action="Grant the right."}', values: 1x40}
      - {series: 'kafka_risk{job="ow", instance="a", kind="groups_dropped", severity="warning"}', values: _x10 1x30}
      - {series: 'kafka_risk_info{job="ow", instance="a", kind="groups_dropped", action="Find the flood."}', values: _x10 1x30}
    alert_rule_test:
      - {eval_time: 30m, alertname: OffsetwatchShardMissing}
      - {eval_time: 30m, alertname: KafkaRisk}
      - eval_time: 30m
        alertname: OffsetwatchPartlyBlind
        exp_alerts:
          - exp_labels: {severity: warning, job: ow, source: groups}
            exp_annotations:
              summary: offsetwatch cannot read all of source groups
              description: What depends on it is absent or only a bound, so some alerts cannot fire.
              action: Grant the right.
              runbook: docs/runbooks/exporter.md#offsetwatchpartlyblind
      - {eval_time: 24m, alertname: OffsetwatchGroupsDropped}
      - eval_time: 25m
        alertname: OffsetwatchGroupsDropped
        exp_alerts:
          - exp_labels: {severity: warning, job: ow}
            exp_annotations:
              summary: offsetwatch leaves groups out of its metrics
              description: There are more than metrics.max-groups, so the least endangered have no series.
              action: Find the flood.
              runbook: docs/runbooks/exporter.md#offsetwatchgroupsdropped

  - name: a blind shard is a missing shard, and the pages of a shard that is gone are held
    interval: 1m
    input_series:
      - {series: 'offsetwatch_shards{instance="a", shard="0"}', values: 3x30}
      - {series: 'offsetwatch_up{instance="a"}', values: 1x30}
      - {series: 'offsetwatch_shards{instance="b", shard="1"}', values: 3x30}
      - {series: 'offsetwatch_up{instance="b"}', values: 1x9 0x20}
      - {series: 'offsetwatch_shards{instance="c", shard="2"}', values: 3x9 stale}
      - {series: 'offsetwatch_up{instance="c"}', values: 1x9 stale}
      - {series: 'kafka_risk{instance="b", kind="blind", severity="critical"}', values: _x10 1x20}
      - {series: 'kafka_risk{instance="c", kind="stalled", consumergroup="g", topic="t", severity="critical"}', values: 1x9 stale}
      - {series: 'kafka_risk{instance="a", kind="offline", severity="critical"}', values: 1x30}
      - {series: 'kafka_risk{instance="b", kind="offline", severity="critical"}', values: 1x9 stale}
      - {series: 'kafka_risk{instance="b", kind="offline", severity="unknown"}', values: _x10 1x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="OffsetwatchShardMissing"}', value: 1}
          - {labels: '{alertname="KafkaConsumerStalled"}', value: 1}
          - {labels: '{alertname="KafkaPartitionsOffline"}', value: 1}

  - name: a source that one replica reads is no ticket
    interval: 1m
    input_series:
      - {series: 'offsetwatch_up{instance="a"}', values: 1x40}
      - {series: 'offsetwatch_source_up{instance="a", source="groups"}', values: 0x40}
      - {series: 'offsetwatch_up{instance="b"}', values: 1x40}
      - {series: 'offsetwatch_source_up{instance="b", source="groups"}', values: 1x40}
      - {series: 'kafka_risk{instance="a", kind="partly_blind", source="groups", severity="warning"}', values: 1x40}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 40m}

  - name: replicas that differ in severity and remedy are one alert, in the words of the graver
    interval: 1m
    input_series:
      - {series: 'offsetwatch_up{pod="a"}', values: 1x10}
      - {series: 'offsetwatch_up{pod="b"}', values: 1x10}
      - {series: 'kafka_risk{pod="a", kind="incident", consumergroup="g", topic="t", severity="warning"}', values: 1x10}
      - {series: 'kafka_risk_info{pod="a", kind="incident", consumergroup="g", topic="t", action="Wait."}', values: 1x10}
      - {series: 'kafka_risk{pod="b", kind="incident", consumergroup="g", topic="t", severity="critical"}', values: 1x10}
      - {series: 'kafka_risk_info{pod="b", kind="incident", consumergroup="g", topic="t", action="Restore."}', values: 1x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: KafkaRisk}
      - eval_time: 10m
        alertname: KafkaConsumerLostPlace
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: g, topic: t}
            exp_annotations:
              summary: Group g has lost its place in topic t
              description: The harm is done.
              on_reset: auto.offset.reset=earliest replays an unknown number of offsets; latest skips an unknown number.
              action: Restore.
              status_page: /group?name=g
              runbook: docs/runbooks/consumers.md#kafkaconsumerlostplace

  - name: replicas that differ in the team are one alert
    interval: 1m
    input_series:
      - {series: 'kafka_risk{pod="a", kind="expiry", consumergroup="g", topic="t", team="old", severity="critical"}', values: 1x20}
      - {series: 'kafka_risk{pod="b", kind="expiry", consumergroup="g", topic="t", team="new", severity="critical"}', values: 1x20}
      - {series: 'kafka_risk{pod="c", kind="expiry", consumergroup="g", topic="t", severity="warning"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname) (count_over_time(ALERTS{topic="t", alertstate="firing"}[1h]))
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaOffsetsExpiryImminent"}', value: 1}
          - {labels: '{alertname="KafkaOffsetsExpiring"}', value: 1}

  - name: a page passes to a new team, also while the exporter is blind, and is held for one team only
    interval: 1m
    input_series:
      - {series: 'offsetwatch_up', values: 0x20 stale}
      - {series: 'kafka_risk{kind="incident", consumergroup="g", topic="t", team="old", severity="critical"}', values: 1x9 stale}
      - {series: 'kafka_risk{kind="incident", consumergroup="g", topic="t", team="new", severity="critical"}', values: _x10 1x10 stale}
      - {series: 'kafka_risk{kind="incident", consumergroup="g", topic="just-before", team="old", severity="critical"}', values: 1x19 stale}
      - {series: 'kafka_risk{kind="incident", consumergroup="g", topic="just-before", team="new", severity="critical"}', values: _x20 1 stale}
    promql_expr_test:
      - expr: count by (team) (ALERTS{topic="t"})
        eval_time: 13m
        exp_samples: [{labels: '{team="new"}', value: 1}]
      - expr: count by (topic) (ALERTS{topic!=""})
        eval_time: 30m
        exp_samples: [{labels: '{topic="t"}', value: 1}, {labels: '{topic="just-before"}', value: 1}]

  - name: a blind replica yields to one that sees, but for its incidents
    interval: 1m
    input_series:
      - {series: 'offsetwatch_up{pod="sees"}', values: 1x30}
      - {series: 'offsetwatch_up{pod="cut-off"}', values: 1x9 0x20}
      - {series: 'kafka_risk{pod="cut-off", kind="expiry", consumergroup="g", topic="t", severity="critical"}', values: 1x30}
      - {series: 'kafka_risk{pod="cut-off", kind="stalled", consumergroup="g", topic="t", severity="critical"}', values: 1x30}
      - {series: 'kafka_risk{pod="cut-off", kind="incident", consumergroup="g", topic="t", severity="critical"}', values: 1x30}
      - {series: 'kafka_risk{pod="cut-off", kind="offline", severity="critical"}', values: 1x9 stale}
      - {series: 'kafka_risk{pod="cut-off", kind="offline", severity="unknown"}', values: _x10 1x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 30m
        exp_samples: [{labels: '{alertname="KafkaConsumerLostPlace"}', value: 1}]
