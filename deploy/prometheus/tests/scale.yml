rule_files: [../rules.yml]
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
      - {series: 'offsetwatch_dropped_groups{job="ow", instance="a"}', values: 0x9 70x30}
      - {series: 'offsetwatch_dropped_groups{job="ow", instance="b"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 30m, alertname: OffsetwatchShardMissing}
      - eval_time: 30m
        alertname: OffsetwatchPartlyBlind
        exp_alerts:
          - exp_labels: {severity: warning, job: ow, source: groups}
            exp_annotations:
              summary: offsetwatch cannot read all of source groups
              description: What depends on it is absent or only a bound, so some alerts cannot fire.
              action: Open the status page or the exporter's log, which name what is missing.
              runbook: docs/runbooks/exporter.md#offsetwatchpartlyblind
      - {eval_time: 24m, alertname: OffsetwatchGroupsDropped}
      - eval_time: 25m
        alertname: OffsetwatchGroupsDropped
        exp_alerts:
          - exp_labels: {severity: warning, job: ow}
            exp_annotations:
              summary: offsetwatch leaves groups out of its metrics
              description: There are more than metrics.max-groups, so the least endangered have no series.
              action: Find the flood on the status page, which has every group, and stop or exclude it.
              runbook: docs/runbooks/exporter.md#offsetwatchgroupsdropped
