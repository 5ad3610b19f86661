# Alerts for offsetwatch, for Prometheus 2.42 and later. docs/alerts.md explains them.
# severity="critical" is a page, severity="warning" a ticket.
#
# Every label of the scrape is kept but for instance and pod, so that a restarted or a second exporter
# makes no second alert. In annotations, $series selects the series that the alert came from.
groups:
  - name: offsetwatch.thresholds
    rules:
      # Offset expiry: the time left, as a share of the offset retention and at most so many seconds.
      - {record: "offsetwatch:expiry_ticket:ratio", expr: "0.5"}
      - {record: "offsetwatch:expiry_ticket:seconds", expr: "3 * 86400"}
      - {record: "offsetwatch:expiry_page:ratio", expr: "0.25"}
      - {record: "offsetwatch:expiry_page:seconds", expr: "86400"}
      # Log retention: the headroom, as a share of the topic's retention and at most so many seconds.
      - {record: "offsetwatch:retention_page:ratio", expr: "0.25"}
      - {record: "offsetwatch:retention_page:seconds", expr: "86400"}
      # A rewind pages if it is this large, and the consumer has not made up for it in this time.
      - {record: "offsetwatch:rewind_page:offsets", expr: "1000"}
      - {record: "offsetwatch:rewind_page:seconds", expr: "300"}
      # Commit records per second, from one group.
      - {record: "offsetwatch:commit_storm:rate", expr: "1000"}

  - name: offsetwatch.consumers
    rules:
      - record: offsetwatch:paged_group
        expr: |
          topk without (team) (1, group without (instance, pod, storage, page) (kafka_consumergroup_policy_info{page="true"}))

      # Topics that a running group has stopped reading.
      - record: offsetwatch:abandoned_topic
        expr: |
          group without (instance, pod, rule, basis) (kafka_consumergroup_offset_expiry_info{rule="unsubscribed"})
          or group without (instance, pod, status) (kafka_consumergroup_progress{status="unsubscribed"} == 1)

      # Pages whose cause is out of sight. They fire on until it is seen to be gone.
      - record: offsetwatch:held_page
        expr: |
          group without (alertstate, severity) (
            ALERTS{alertstate="firing", alertname=~"KafkaConsumerLostPlace|KafkaOffsetsExpiryImminent|KafkaRetentionOvertaking|KafkaConsumerStalled"}
            and ignoring (alertname, alertstate, severity, consumergroup, storage, topic, team) offsetwatch:unseen_cluster
            or
            ALERTS{alertstate="firing", alertname=~"KafkaRetentionOvertaking|KafkaConsumerStalled"}
            and ignoring (alertname, alertstate, severity, team, instance, pod, value, reason)
            kafka_consumergroup_unknown_partitions{value!="time_lag", reason=~"no_leader|no_coordinator|broker_unreachable|broker_error"}
          )

      # The exporter itself closes the incidents on abandoned topics.
      - alert: KafkaConsumerLostPlace
        expr: |
          group without (instance, pod, kind) (
            kafka_consumergroup_incident_open{kind!="rewound"} == 1
            or (
              kafka_consumergroup_incident_open{kind="rewound"} == 1
              and kafka_consumergroup_incident_offsets >= scalar(offsetwatch:rewind_page:offsets)
              and time() - kafka_consumergroup_incident_timestamp_seconds >= scalar(offsetwatch:rewind_page:seconds)
            )
          )
          * ignoring (storage, topic, team) group_left (team) offsetwatch:paged_group
          or group without (alertname) (offsetwatch:held_page{alertname="KafkaConsumerLostPlace"})
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: >-
            Group {{ $labels.consumergroup }} has lost its place in topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := "" }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            The harm is done.
            {{- range printf "group by (kind) (kafka_consumergroup_incident_open{%s} == 1)" $series | query | sortByLabel "kind" }}
            {{- $kind := .Labels.kind }}
            {{ if eq $kind "expired" }}The broker deleted its offsets
            {{- else if eq $kind "overtaken" }}Retention deleted records that it had not read
            {{- else if eq $kind "rewound" }}It jumped back
            {{- else if eq $kind "skipped" }}It jumped ahead
            {{- else }}The log was cut from under its commit{{ end }}
            {{- range printf "floor(min(kafka_consumergroup_incident_timestamp_seconds{%skind=%q}))" $series $kind | query }} at {{ humanizeTimestamp .Value }}{{ end }}
            ({{ $kind }}{{ range printf "max(kafka_consumergroup_incident_offsets{%skind=%q})" $series $kind | query }}, {{ printf "%.0f" .Value }} offsets{{ end }}).
            {{- end }}
          on_reset: &on_reset >-
            {{ $series := "" }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            auto.offset.reset=earliest replays
            {{ range printf "max(kafka_consumergroup_reset_replay_offsets{%s})" $series | query }}{{ printf "%.0f" .Value }}{{ else }}an unknown number of{{ end }}
            offsets; latest skips
            {{ range printf "max(kafka_consumergroup_reset_skip_offsets{%s})" $series | query }}{{ printf "%.0f" .Value }}{{ else }}an unknown number{{ end }}.
          action: >-
            Stop the group's consumers, or keep them stopped. Then reset the group to the output of:
            offsetwatch offsets --before-incident --group='{{ reReplaceAll "'" "'\\''" $labels.consumergroup }}'
            --topic='{{ reReplaceAll "'" "'\\''" $labels.topic }}'
            {{- with $labels.kafka_cluster }} --cluster='{{ reReplaceAll "'" "'\\''" . }}'{{ end }}
            {{- if $labels.storage }} --format=zkcli{{ end }}
          status_page: &status_page >-
            /group?name={{ urlquery $labels.consumergroup }}{{ with $labels.kafka_cluster }}&cluster={{ urlquery . }}{{ end }}
          runbook: docs/runbooks/consumers.md#kafkaconsumerlostplace

      # Only deadlines that may be near enough for an alert. Without a known retention, the seconds alone decide.
      - record: offsetwatch:expires_in_seconds
        expr: |
          min without (instance, pod, partition) (
            kafka_consumergroup_offset_expiry_timestamp_seconds - time()
            < scalar(offsetwatch:expiry_page:seconds > offsetwatch:expiry_ticket:seconds or offsetwatch:expiry_ticket:seconds)
          )
          unless offsetwatch:abandoned_topic

      - alert: KafkaOffsetsExpiryImminent
        expr: |
          (
            offsetwatch:expires_in_seconds < scalar(offsetwatch:expiry_page:seconds)
            unless offsetwatch:expires_in_seconds >= ignoring (topic) group_left ()
              max without (instance, pod) (kafka_consumergroup_offset_retention_seconds) * scalar(offsetwatch:expiry_page:ratio)
          )
          * ignoring (storage, topic, team) group_left (team) offsetwatch:paged_group
          or group without (alertname) (offsetwatch:held_page{alertname="KafkaOffsetsExpiryImminent"})
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: &expiry_summary >-
            The offsets of group {{ $labels.consumergroup }} in topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }} will expire
          description: &expiry_description >-
            {{ $series := "" }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            {{ $deadline := printf "kafka_consumergroup_offset_expiry_timestamp_seconds{%s}" $series -}}
            {{ $deadline = printf "(min(%s) or min(last_over_time(%s[6h])))" $deadline $deadline -}}
            No loss has been seen yet. The broker may delete them
            {{- range printf "floor%s" $deadline | query }} from {{ humanizeTimestamp .Value }}{{ end }}
            {{- range printf "floor(%s - time())" $deadline | query }}, {{ if gt .Value 0.0 }}in {{ humanizeDuration .Value }}{{ else }}which has passed{{ end }}{{ end }}.
            {{ with printf "kafka_consumergroup_offset_expiry_info{%s}" $series | query }}{{ $basis := first . | label "basis" }}
            {{- if eq $basis "exact" }}That time is exact
            {{- else if eq $basis "lower_bound" }}It may be later, but not sooner
            {{- else }}It may be sooner{{ end }} (rule {{ first . | label "rule" }}).
            {{- else }}That is the last time known.{{ end }}
          on_reset: *on_reset
          action: &expiry_action >-
            {{ $series := "" }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            {{ $rule := "" }}{{ range printf "kafka_consumergroup_offset_expiry_info{%s}" $series | query }}{{ $rule = .Labels.rule }}{{ end -}}
            {{ if eq $rule "empty_since" }}Start all of the group's consumers, if only for a moment. They must subscribe to every topic that it has offsets in: one that is left out can lose them at once. Committing again does not help.
            {{- else if eq $rule "last_commit" }}Commit the same offsets again. Joining the group without a commit may not help.
            {{- else if eq $rule "explicit" }}Join the group for a moment, subscribed to every topic that it has offsets in, and only then commit the same offsets again. The commit alone can delete them at once. Raising offsets.retention.minutes does not help.
            {{- else }}Start the group's consumers, and have them commit.{{ end }}
            Save the offsets first:
            offsetwatch offsets --group='{{ reReplaceAll "'" "'\\''" $labels.consumergroup }}'
            {{- with $labels.kafka_cluster }} --cluster='{{ reReplaceAll "'" "'\\''" . }}'{{ end }}
          status_page: *status_page
          runbook: docs/runbooks/expiry.md#kafkaoffsetsexpiryimminent

      - alert: KafkaOffsetsExpiring
        expr: |
          (
            offsetwatch:expires_in_seconds < scalar(offsetwatch:expiry_ticket:seconds)
            unless offsetwatch:expires_in_seconds >= ignoring (topic) group_left ()
              max without (instance, pod) (kafka_consumergroup_offset_retention_seconds) * scalar(offsetwatch:expiry_ticket:ratio)
          )
          * ignoring (storage, topic, team) group_left (team) offsetwatch:paged_group
        for: 5m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: *expiry_summary
          description: *expiry_description
          on_reset: *on_reset
          action: *expiry_action
          status_page: *status_page
          runbook: docs/runbooks/expiry.md#kafkaoffsetsexpiring

      - alert: KafkaOffsetsDeadlineUncertain
        expr: |
          (
            group without (instance, pod, rule, basis) (kafka_consumergroup_offset_expiry_info{basis=~"unknown|upper_bound"})
            unless offsetwatch:abandoned_topic
          )
          * ignoring (storage, topic, team) group_left (team) offsetwatch:paged_group
        for: 30m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The offsets of group {{ $labels.consumergroup }} in topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }} may expire without warning
          description: Their deadline is unknown, or the group was already idle when it was first seen.
          action: Save the offsets and renew them. Let offsetwatch read __consumer_offsets and the brokers' settings.
          status_page: *status_page
          runbook: docs/runbooks/expiry.md#kafkaoffsetsdeadlineuncertain

      - alert: KafkaOffsetsUnsubscribed
        expr: |
          group without (instance, pod, rule, basis) (kafka_consumergroup_offset_expiry_info{rule="unsubscribed"})
          * ignoring (storage, topic, team) group_left (team) offsetwatch:paged_group
        for: 30m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: *expiry_summary
          description: *expiry_description
          on_reset: *on_reset
          action: The group runs, but no member subscribes to this topic. Subscribe again, or delete the offsets if that is intended.
          status_page: *status_page
          runbook: docs/runbooks/expiry.md#kafkaoffsetsunsubscribed

      - record: offsetwatch:retention_notice_seconds
        expr: |
          clamp_max(
            min without (instance, pod) (kafka_topic_retention_seconds) * scalar(offsetwatch:retention_page:ratio),
            scalar(offsetwatch:retention_page:seconds)
          )

      # Headroom that is below the notice, and that will be used up within it at the present pace.
      - record: offsetwatch:overtaken_in_seconds
        expr: |
          min without (instance, pod, partition, limit) (
            kafka_consumergroup_retention_headroom_seconds{limit="time"}
              < ignoring (instance, pod, consumergroup, storage, partition, limit) group_left () offsetwatch:retention_notice_seconds
            <
            -deriv(kafka_consumergroup_retention_headroom_seconds{limit="time"}[10m])
              * ignoring (instance, pod, consumergroup, storage, partition, limit) group_left () offsetwatch:retention_notice_seconds
          )

      # Silent if the lag will be gone in half of the headroom, and for a while if the headroom is
      # a first, loose bound. By size, a consumer that catches up gains headroom.
      - alert: KafkaRetentionOvertaking
        expr: |
          (
            (
              offsetwatch:overtaken_in_seconds
              unless offsetwatch:overtaken_in_seconds / 2 > max without (instance, pod) (
                kafka_consumergroup_lag_sum / -deriv(kafka_consumergroup_lag_sum[10m]) > 0
                or label_replace(
                  kafka_consumergroupzookeeper_lag_sum / -deriv(kafka_consumergroupzookeeper_lag_sum[10m]) > 0,
                  "storage", "zookeeper", "", ""
                )
              )
              unless ignoring (instance, pod, value, reason) (
                kafka_consumergroup_unknown_partitions{value="time_lag", reason="pending"}
                unless kafka_consumergroup_unknown_partitions offset 15m
                unless ignoring (partition, value, reason) last_over_time(kafka_consumergroup_lag_seconds[15m])
              )
              or min without (instance, pod, partition) (
                kafka_consumergroup_retention_headroom_bytes
                  < ignoring (instance, pod, consumergroup, storage, partition) group_left ()
                  min without (instance, pod) (kafka_topic_retention_bytes) * scalar(offsetwatch:retention_page:ratio)
                < -deriv(kafka_consumergroup_retention_headroom_bytes[10m]) * scalar(offsetwatch:retention_page:seconds)
              )
            )
            unless offsetwatch:abandoned_topic
          )
          * ignoring (storage, topic, team) group_left (team) offsetwatch:paged_group
          or group without (alertname) (offsetwatch:held_page{alertname="KafkaRetentionOvertaking"})
        for: 5m
        keep_firing_for: 10m
        labels: {severity: critical}
        annotations:
          summary: >-
            Retention will overtake group {{ $labels.consumergroup }} in topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := "" }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            Unread records may be deleted
            {{ range printf "floor(bottomk(1, kafka_consumergroup_retention_headroom_seconds{%s}))" $series | query }}
            {{- if gt .Value 0.0 }}in {{ humanizeDuration .Value }}{{ else }}at any moment{{ end }}
            {{ if eq .Labels.limit "time" }}by retention.ms; not sooner{{ else }}by retention.bytes; that is an estimate{{ end }}.
            {{- else }}soon. The time left is not known at present.{{ end }}
          on_reset: *on_reset
          action: Raise the topic's retention, which takes effect at once. Then start or speed up the consumers.
          status_page: *status_page
          runbook: docs/runbooks/consumers.md#kafkaretentionovertaking

      # The status has waited already. It comes and goes with the members of a group that keeps crashing.
      - alert: KafkaConsumerStalled
        expr: |
          group without (instance, pod, status) (kafka_consumergroup_progress{status="stalled"} == 1)
          * ignoring (storage, topic, team) group_left (team) offsetwatch:paged_group
          or group without (alertname) (offsetwatch:held_page{alertname="KafkaConsumerStalled"})
        keep_firing_for: 10m
        labels: {severity: critical}
        annotations:
          summary: >-
            Group {{ $labels.consumergroup }} is stalled in topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := "" }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            It has members and unread records, but its commit does not move.
            {{- range printf "floor(max(kafka_consumergroup_lag_seconds{%s}))" $series | query }} The oldest has waited {{ humanizeDuration .Value }}.{{ end }}
            {{- range printf "floor(min(kafka_consumergroup_retention_headroom_seconds{%s}))" $series | query }} Retention may delete it
            {{ if gt .Value 0.0 }}in {{ humanizeDuration .Value }}{{ else }}at any moment{{ end }}.{{ end }}
          on_reset: *on_reset
          action: Look in the consumers' logs for a record that fails again and again, a blocked call or endless rebalances.
          status_page: *status_page
          runbook: docs/runbooks/consumers.md#kafkaconsumerstalled

      # For every group, whatever its policy: the harm is to the cluster.
      - alert: KafkaCommitStorm
        expr: |
          (max without (instance, pod, storage) (rate(kafka_consumergroup_commits_total[5m])) > scalar(offsetwatch:commit_storm:rate))
          * ignoring (team) group_left (team)
          topk without (team) (1, group without (instance, pod, storage, page) (kafka_consumergroup_policy_info))
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            Group {{ $labels.consumergroup }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }} writes {{ printf "%.0f" $value }} commits a second
          description: They all go to one partition of __consumer_offsets, and slow down every group that shares it.
          action: Have the application commit per batch or per interval, not per record.
          status_page: *status_page
          runbook: docs/runbooks/consumers.md#kafkacommitstorm

  - name: offsetwatch.cluster
    rules:
      # Absent without sharding.
      - record: offsetwatch:unseen_shards
        expr: |
          max without (instance, pod, shard) (offsetwatch_shards)
          - count without (shard) (group without (instance, pod) (offsetwatch_shards and ignoring (shard) offsetwatch_up == 1))
          > 0

      # Clusters that had an exporter in the last six hours, and that none can see now, or not whole.
      - record: offsetwatch:unseen_cluster
        expr: |
          group without (instance, pod) (last_over_time(offsetwatch_up[6h]))
          unless (max without (instance, pod) (offsetwatch_up) == 1 unless offsetwatch:unseen_shards)

      - alert: KafkaPartitionsOffline
        expr: |
          group without (instance, pod, topic, partition) (kafka_topic_partition_offline == 1)
          or group without (alertname, alertstate, severity) (ALERTS{alertstate="firing", alertname="KafkaPartitionsOffline"})
          and offsetwatch:unseen_cluster
        for: 5m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: Partitions have no leader{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := "" }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            They can be neither written nor read.
            {{- with printf "topk(5, count by (topic) (group by (topic, partition) (kafka_topic_partition_offline{%s} == 1)))" $series | query }} Worst hit:
            {{- range $index, $topic := sortByLabel "topic" . }}{{ if $index }},{{ end }} {{ .Labels.topic }} ({{ .Value }}){{ end }}.{{ end }}
          action: &start_order >-
            {{ $series := "" }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            If brokers are down, start those that were last in sync first; offsetwatch check names them.
            {{- with printf "max by (id) (kafka_broker_out_of_sync_partitions{%s}) > 0" $series | query }} These are behind and must NOT start first:
            {{- range $index, $broker := sortByLabel "id" . }}{{ if $index }},{{ end }} broker {{ .Labels.id }} ({{ printf "%.0f" .Value }} partitions){{ end }}.{{ end }}
          runbook: docs/runbooks/cluster.md#kafkapartitionsoffline

      - alert: KafkaPartitionsUnderMinIsr
        expr: |
          group without (instance, pod, topic, partition) (kafka_topic_partition_under_min_isr == 1 unless kafka_topic_partition_offline == 1)
          or group without (alertname, alertstate, severity) (ALERTS{alertstate="firing", alertname="KafkaPartitionsUnderMinIsr"})
          and offsetwatch:unseen_cluster
        for: 5m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: Partitions have too few replicas in sync{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := "" }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            Writes with acks=all are refused.
            {{- with printf "topk(5, count by (topic) (group by (topic, partition) (kafka_topic_partition_under_min_isr{%s} == 1)))" $series | query }} Worst hit:
            {{- range $index, $topic := sortByLabel "topic" . }}{{ if $index }},{{ end }} {{ .Labels.topic }} ({{ .Value }}){{ end }}.{{ end }}
          action: Bring back the brokers that are out of sync. Stop no other broker until they have caught up.
          runbook: docs/runbooks/cluster.md#kafkapartitionsunderminisr

      - alert: KafkaLogTruncated
        expr: |
          floor(max without (instance, pod, partition, kind) (
            kafka_topic_partition_incident_timestamp_seconds{kind=~"truncated|unclean_election"} > time() - 6 * 3600
          ))
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: Topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }} may have lost acknowledged records
          description: Its log was cut, or a replica that was out of sync became the leader, at {{ humanizeTimestamp $value }}.
          action: Tell the topic's producers which time to send again, and turn unclean leader election off.
          runbook: docs/runbooks/cluster.md#kafkalogtruncated

      - alert: KafkaConfigHazard
        expr: group without (instance, pod, topic, id) (kafka_config_hazard == 1)
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: Hazard {{ $labels.check }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := "" }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            Nothing is lost yet, but the cluster is set up so that it can be.
            {{- with printf "topk(5, group by (topic) (kafka_config_hazard{%stopic!=''}))" $series | query }} Topics include:{{ range sortByLabel "topic" . }} {{ .Labels.topic }}{{ end }}.{{ end }}
            {{- with printf "group by (id) (kafka_config_hazard{%sid!=''})" $series | query }} Brokers:{{ range sortByLabel "id" . }} {{ .Labels.id }}{{ end }}.{{ end }}
          action: Run offsetwatch check, which lists each finding with its fix.
          runbook: docs/runbooks/cluster.md#kafkaconfighazard

      - alert: OffsetwatchBlind
        expr: max without (instance, pod) (offsetwatch_up) == 0
        for: 2m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: offsetwatch cannot reach Kafka{{ with $labels.kafka_cluster }} cluster {{ . }}{{ end }}
          description: Kafka is down, or the way to it is. Known expiry deadlines still page; nothing else is watched.
          action: *start_order
          runbook: docs/runbooks/exporter.md#offsetwatchblind

      - alert: OffsetwatchPartlyBlind
        expr: |
          (
            max without (instance, pod) (offsetwatch_source_up) == 0
            or min without (shard) (
              max without (instance, pod) (offsetwatch_source_up * ignoring (source, shard) group_left (shard) offsetwatch_shards)
            ) == 0
          )
          unless ignoring (source) offsetwatch:unseen_cluster
        for: 30m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: offsetwatch cannot read all of source {{ $labels.source }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: What depends on it is absent or only a bound, so some alerts cannot fire.
          action: Open the status page or the exporter's log, which name what is missing.
          runbook: docs/runbooks/exporter.md#offsetwatchpartlyblind

      - alert: OffsetwatchAbsent
        expr: |
          offsetwatch:unseen_cluster unless ignoring (instance, pod) offsetwatch_up
          or absent_over_time(offsetwatch_up[6h])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus gets nothing from offsetwatch{{ with $labels.kafka_cluster }} about {{ . }}{{ end }}
          description: Offsets can expire and records can be lost without a page.
          action: Look at the target in Prometheus, and start the exporter if it is down.
          runbook: docs/runbooks/exporter.md#offsetwatchabsent

      - alert: OffsetwatchShardMissing
        expr: offsetwatch:unseen_shards
        for: 5m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: Shards of offsetwatch are down or blind{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: Their groups can lose offsets and records without a page.
          action: Find the index that offsetwatch_shards lacks, or whose offsetwatch_up is 0, and start or repair it.
          runbook: docs/runbooks/exporter.md#offsetwatchshardmissing

      - alert: OffsetwatchGroupsDropped
        expr: max without (instance, pod) (offsetwatch_dropped_groups) > 0
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: offsetwatch leaves groups out of its metrics{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: There are more than metrics.max-groups, so the least endangered have no series.
          action: Find the flood on the status page, which has every group, and stop or exclude it.
          runbook: docs/runbooks/exporter.md#offsetwatchgroupsdropped
