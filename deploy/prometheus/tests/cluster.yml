# The cluster, and the exporter itself.
rule_files: [../rules.yml]
group_eval_order: [offsetwatch.verdicts, offsetwatch.consumers, offsetwatch.cluster]
tests:
  - name: brokers fail one after the other
    interval: 1m
    input_series:
      - {series: 'offsetwatch_up{kafka_cluster="eu"}', values: 1x19 0x39 1x20}
      - {series: 'offsetwatch_source_up{kafka_cluster="eu", source="metadata"}', values: 1x19 0x39 1x20}
      - {series: 'kafka_risk{kafka_cluster="eu", kind="under_min_isr", severity="critical"}', values: 1x19 stale}
      - {series: 'kafka_risk_info{kafka_cluster="eu", kind="under_min_isr", action="Bring them back."}', values: 1x19 stale}
      - {series: 'kafka_risk{kafka_cluster="eu", kind="offline", severity="critical"}', values: _x10 1x9 stale}
      - {series: 'kafka_risk_info{kafka_cluster="eu", kind="offline", action="Start broker 1 first."}', values: _x10 1x9 stale}
      - {series: 'kafka_risk{kafka_cluster="eu", kind="offline", severity="unknown"}', values: _x20 1x39 stale}
      - {series: 'kafka_risk{kafka_cluster="eu", kind="blind", severity="critical"}', values: _x20 1x39 stale}
      - {series: 'kafka_risk_info{kafka_cluster="eu", kind="blind", action="If they are down, start broker 1 first."}', values: _x20 1x39 stale}
      - {series: 'kafka_topic_partition_under_min_isr{kafka_cluster="eu", topic="a", partition="0"}', values: 1x19 stale}
      - {series: 'kafka_topic_partition_under_min_isr{kafka_cluster="eu", topic="a", partition="1"}', values: 1x19 stale}
      - {series: 'kafka_topic_partition_under_min_isr{kafka_cluster="eu", topic="b", partition="0"}', values: 1x19 stale}
      - {series: 'kafka_topic_partition_offline{kafka_cluster="eu", topic="b", partition="0"}', values: 0x9 1x9 stale}
      - {series: 'kafka_broker_out_of_sync_partitions{kafka_cluster="eu", id="0"}', values: 3x59 0x20}
      - {series: 'kafka_broker_out_of_sync_partitions{kafka_cluster="eu", id="1"}', values: 0x80}
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaPartitionsUnderMinIsr}
      - eval_time: 5m
        alertname: KafkaPartitionsUnderMinIsr
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: eu}
            exp_annotations:
              summary: Partitions have too few replicas in sync on eu
              description: "Writes with acks=all are refused. Worst hit: a (2), b (1)."
              action: Bring them back.
              runbook: docs/runbooks/cluster.md#kafkapartitionsunderminisr
      - {eval_time: 14m, alertname: KafkaPartitionsOffline}
      - eval_time: 15m
        alertname: KafkaPartitionsOffline
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: eu}
            exp_annotations:
              summary: Partitions have no leader on eu
              description: "They can be neither written nor read. Worst hit: b (1). These are behind and must NOT start first: broker 0 (3 partitions)."
              action: Start broker 1 first.
              runbook: docs/runbooks/cluster.md#kafkapartitionsoffline
      - {eval_time: 21m, alertname: OffsetwatchBlind}
      - eval_time: 22m
        alertname: OffsetwatchBlind
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: eu}
            exp_annotations:
              summary: offsetwatch cannot reach Kafka cluster eu
              description: "Kafka is down, or the way to it is. Known expiry deadlines still page; nothing else is watched. These are behind and must NOT start first: broker 0 (3 partitions)."
              action: If they are down, start broker 1 first.
              runbook: docs/runbooks/exporter.md#offsetwatchblind
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 59m
        exp_samples:
          - {labels: '{alertname="KafkaPartitionsOffline"}', value: 1}
          - {labels: '{alertname="KafkaPartitionsUnderMinIsr"}', value: 1}
          - {labels: '{alertname="OffsetwatchBlind"}', value: 1}
      - {expr: ALERTS, eval_time: 64m}

  - name: a short outage, a new pod and one blind replica page nobody
    interval: 1m
    input_series:
      - {series: 'offsetwatch_up{pod="old"}', values: 1x9 stale}
      - {series: 'offsetwatch_up{pod="new"}', values: _x12 1x30}
      - {series: 'offsetwatch_up{pod="cut-off"}', values: _x12 0x30}
      - {series: 'kafka_risk{pod="cut-off", kind="blind", severity="critical"}', values: _x12 1x30}
      - {series: 'kafka_risk{pod="old", kind="offline", severity="critical"}', values: _ 1 1 stale}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 40m}

  - name: a poller that hangs pages without a verdict, and without the start order of an earlier outage
    interval: 1m
    input_series:
      - {series: offsetwatch_up, values: 0 1x8 0x10}
      - {series: 'kafka_risk{kind="blind", severity="critical"}', values: 1 stale}
      - {series: 'kafka_risk_info{kind="blind", action="Start broker 1 first."}', values: 1 stale}
    alert_rule_test:
      - eval_time: 12m
        alertname: OffsetwatchBlind
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: offsetwatch cannot reach Kafka
              description: Kafka is down, or the way to it is. Known expiry deadlines still page; nothing else is watched.
              action: Its poller gives no verdict. Read the exporter's log, and restart it if it hangs.
              runbook: docs/runbooks/exporter.md#offsetwatchblind

  - name: truncation and hazards are tickets
    interval: 1m
    input_series:
      - {series: 'kafka_risk{kind="log_truncated", topic="a", severity="warning"}', values: 1x20 stale}
      - {series: 'kafka_risk_info{kind="log_truncated", topic="a", action="Send again."}', values: 1x20 stale}
      - {series: 'kafka_risk_since_timestamp_seconds{kind="log_truncated", topic="a"}', values: 30.5x20 stale}
      - {series: 'kafka_risk{kind="hazard", check="unclean_election_enabled", severity="warning"}', values: 1x20}
      - {series: 'kafka_risk_info{kind="hazard", check="unclean_election_enabled", action="Turn it off."}', values: 1x20}
      - {series: 'kafka_risk{kind="hazard", check="log_cleaner_disabled", severity="warning"}', values: 1x20}
      - {series: 'kafka_risk_info{kind="hazard", check="log_cleaner_disabled", action="Turn it on."}', values: 1x20}
      - {series: 'kafka_config_hazard{check="unclean_election_enabled", topic="a"}', values: 1x20}
      - {series: 'kafka_config_hazard{check="unclean_election_enabled", topic="b"}', values: 1x20}
      - {series: 'kafka_config_hazard{check="log_cleaner_disabled", id="2"}', values: 1x20}
    alert_rule_test:
      - eval_time: 1m
        alertname: KafkaLogTruncated
        exp_alerts:
          - exp_labels: {severity: warning, topic: a}
            exp_annotations:
              summary: Topic a may have lost acknowledged records
              description: Its log was cut, or a replica that was out of sync became the leader, at 1970-01-01 00:00:30 +0000 UTC.
              action: Send again.
              runbook: docs/runbooks/cluster.md#kafkalogtruncated
      - {eval_time: 31m, alertname: KafkaLogTruncated}
      - {eval_time: 15m, alertname: KafkaRisk}
      - {eval_time: 14m, alertname: KafkaConfigHazard}
      - eval_time: 15m
        alertname: KafkaConfigHazard
        exp_alerts:
          - exp_labels: {severity: warning, check: unclean_election_enabled}
            exp_annotations:
              summary: Hazard unclean_election_enabled
              description: "Nothing is lost yet, but the cluster is set up so that it can be. Topics include: a b."
              action: Turn it off.
              runbook: docs/runbooks/cluster.md#kafkaconfighazard
          - exp_labels: {severity: warning, check: log_cleaner_disabled}
            exp_annotations:
              action: Turn it on.
              runbook: docs/runbooks/cluster.md#kafkaconfighazard
              summary: Hazard log_cleaner_disabled
              description: "Nothing is lost yet, but the cluster is set up so that it can be. Brokers: 2."

  - name: one source fails, and one of two exporters goes away
    interval: 1m
    input_series:
      - {series: 'offsetwatch_up{job="ow", instance="a", kafka_cluster="eu"}', values: 1x40}
      - {series: 'kafka_risk{job="ow", instance="a", kafka_cluster="eu", kind="partly_blind", source="offsets_log", severity="warning"}', values: 1x40}
      - {series: 'kafka_risk_info{job="ow", instance="a", kafka_cluster="eu", kind="partly_blind", source="offsets_log", action="Grant the right."}', values: 1x40}
      - {series: 'offsetwatch_source_up{job="ow", instance="a", kafka_cluster="eu", source="offsets_log"}', values: 0x40}
      - {series: 'offsetwatch_source_up{job="ow", instance="a", kafka_cluster="eu", source="groups"}', values: 1x40}
      - {series: 'offsetwatch_up{job="ow", instance="b", kafka_cluster="us"}', values: 1x9 stale}
    alert_rule_test:
      - {eval_time: 29m, alertname: OffsetwatchPartlyBlind}
      - eval_time: 30m
        alertname: OffsetwatchPartlyBlind
        exp_alerts:
          - exp_labels: {severity: warning, job: ow, kafka_cluster: eu, source: offsets_log}
            exp_annotations:
              summary: offsetwatch cannot read all of source offsets_log on eu
              description: What depends on it is absent or only a bound, so some alerts cannot fire.
              action: Grant the right.
              runbook: docs/runbooks/exporter.md#offsetwatchpartlyblind
      - {eval_time: 14m, alertname: OffsetwatchAbsent}
      - eval_time: 15m
        alertname: OffsetwatchAbsent
        exp_alerts:
          - exp_labels: {severity: critical, job: ow, kafka_cluster: us}
            exp_annotations:
              summary: Prometheus gets nothing from offsetwatch about us
              description: &absent Offsets can expire and records can be lost without a page.
              action: &look Look at the target in Prometheus, and start the exporter if it is down.
              runbook: docs/runbooks/exporter.md#offsetwatchabsent

  - name: no exporter was ever scraped
    interval: 1m
    alert_rule_test:
      - eval_time: 5m
        alertname: OffsetwatchAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Prometheus gets nothing from offsetwatch
              description: *absent
              action: *look
              runbook: docs/runbooks/exporter.md#offsetwatchabsent
