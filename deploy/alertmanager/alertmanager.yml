# Routing and inhibition for the alerts of deploy/prometheus/rules.yml; see docs/alerts.md.
route:
  receiver: tickets
  # One ticket for each kind of problem, however many groups have it. Only KafkaRisk has a kind.
  group_by: [alertname, kind, kafka_cluster, team]
  group_wait: 5m
  group_interval: 1h
  repeat_interval: 24h
  routes:
    - matchers: [severity = critical]
      receiver: pager
      # Without topic, a group is one page however many topics it reads. Without alertname, the page that
      # warns and the page that reports the loss are one page.
      group_by: [kafka_cluster, consumergroup, kind]
      group_wait: 30s
      group_interval: 5m
      repeat_interval: 4h
      routes:
        # The team comes from [[groups]] in offsetwatch's config file.
        - matchers: [team = payments]
          receiver: payments-pager

# Add your own to `equal` if other labels than kafka_cluster tell your clusters apart.
inhibit_rules:
  # For one group and topic, only the gravest alert is told.
  - source_matchers: [alertname = KafkaConsumerLostPlace]
    target_matchers: ['alertname =~ "KafkaOffsets.*|KafkaRetentionOvertaking|KafkaConsumerStalled"']
    equal: [kafka_cluster, consumergroup, storage, topic]
  # A loss can leave partitions without a commit, and those must be restored, not set to the log start.
  - source_matchers: [alertname = KafkaConsumerLostPlace]
    target_matchers: [alertname = KafkaRisk, 'kind =~ "incident|uncommitted"']
    equal: [kafka_cluster, consumergroup, storage, topic]
  - source_matchers: [alertname = KafkaRetentionOvertaking]
    target_matchers: [alertname = KafkaConsumerStalled]
    equal: [kafka_cluster, consumergroup, storage, topic]
  - source_matchers: [severity = critical, 'alertname =~ "Kafka.*"']
    target_matchers: [alertname = KafkaRisk, kind = stopped, severity = warning]
    equal: [kafka_cluster, consumergroup, storage, topic]
  - source_matchers: [alertname = KafkaRisk, severity = critical]
    target_matchers: [alertname = KafkaRisk, severity = warning]
    equal: [kafka_cluster, kind, consumergroup, storage, topic, check, source]
  # A hold, the remedy for an expiry, covers all of the group's topics.
  - source_matchers: [alertname = KafkaOffsetsExpiryImminent]
    target_matchers: ['alertname =~ "KafkaOffsetsExpiring|KafkaOffsetsDeadlineUncertain"']
    equal: [kafka_cluster, consumergroup, storage]
  # The cause, not each of its effects. Deadlines and losses are never held back.
  - source_matchers: [alertname = KafkaPartitionsOffline]
    target_matchers: ['alertname =~ "KafkaConsumerStalled|KafkaPartitionsUnderMinIsr|OffsetwatchPartlyBlind"']
    equal: [kafka_cluster]

# Give each its pagerduty_configs, slack_configs, webhook_configs or the like. Until then, alerts are
# only shown by Alertmanager itself.
receivers:
  - name: tickets
  - name: pager
  - name: payments-pager
