# Alerts for offsetwatch, for Prometheus 2.42 and later. docs/alerts.md explains them.
# severity="critical" is a page, severity="warning" a ticket.
#
# The exporter decides what is a risk, how grave, and what to do; its thresholds are settings. These rules
# select from kafka_risk, and add only what one exporter cannot know. An exporter that lacks kafka_risk
# gets no alert about Kafka from them.
#
# Every label of the scrape is kept but for instance and pod, so that a restarted or a second exporter
# makes no second alert. In annotations, $series selects the series that the alert came from. It names
# kafka_cluster and storage even where they are empty, so as not to match a namesake that has them.
groups:
  - name: offsetwatch.verdicts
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

      # A blind replica repeats what it last knew, so it yields to one that sees. Its incidents count all the
      # same: it may be their only witness.
      - record: offsetwatch:replica_risk
        expr: |
          kafka_risk{severity!="notice"}
          unless ignoring (kind, severity, consumergroup, storage, topic, team, check, source)
          (offsetwatch_up == 0 unless ignoring (instance, pod) offsetwatch:unseen_cluster)
          or kafka_risk{kind="incident", severity!="notice"}

      # The pages that are firing, as the verdicts that they came from.
      - record: offsetwatch:paged_risk
        expr: |
          group without (alertname, alertstate) (
            ALERTS{alertstate="firing", alertname="KafkaRisk", severity="critical"}
            or label_replace(ALERTS{alertstate="firing", alertname="KafkaConsumerLostPlace"}, "kind", "incident", "", "")
            or label_replace(ALERTS{alertstate="firing", alertname="KafkaOffsetsExpiryImminent"}, "kind", "expiry", "", "")
            or label_replace(ALERTS{alertstate="firing", alertname="KafkaRetentionOvertaking"}, "kind", "retention", "", "")
            or label_replace(ALERTS{alertstate="firing", alertname="KafkaConsumerStalled"}, "kind", "stalled", "", "")
            or label_replace(ALERTS{alertstate="firing", alertname="KafkaPartitionsOffline"}, "kind", "offline", "", "")
            or label_replace(ALERTS{alertstate="firing", alertname="KafkaPartitionsUnderMinIsr"}, "kind", "under_min_isr", "", "")
          )

      # Pages whose cause is out of sight. They fire on until it is seen to be gone. The last two cases are
      # those of an exporter that has lost its state, and with it the verdicts that it would have latched.
      - record: offsetwatch:held_risk
        expr: |
          offsetwatch:paged_risk
          and ignoring (kind, severity, consumergroup, storage, topic, team, check, source) offsetwatch:unseen_cluster
          or offsetwatch:paged_risk
          and ignoring (instance, pod, severity, team) offsetwatch:replica_risk{severity="unknown"}
          or offsetwatch:paged_risk{kind=~"retention|stalled"}
          and ignoring (instance, pod, kind, severity, team, value, reason)
          kafka_consumergroup_unknown_partitions{value!="time_lag", reason=~"no_leader|no_coordinator|broker_unreachable|broker_error"}

      # The words of each verdict, from a replica that finds it gravest. The value is the time, by which an
      # annotation picks the newest words, also once the exporter is gone.
      - record: offsetwatch:remedy
        expr: |
          time() * topk without (title, action, command, runbook) (1, group without (instance, pod) (
            kafka_risk_info and ignoring (severity, team, title, action, command, runbook) (
              offsetwatch:replica_risk{severity="critical"}
              or ignoring (instance, pod, severity, team) offsetwatch:replica_risk{severity="warning"}
            )
          ))

      # An acknowledgement that one replica was given holds for all. One that cannot see would not notice
      # things getting worse, so it counts only while no other sees.
      - record: offsetwatch:acknowledged_risk
        expr: |
          group without (instance, pod) (
            kafka_risk_acknowledged
            unless ignoring (kind, consumergroup, storage, topic, check, source)
            (offsetwatch_up == 0 unless ignoring (instance, pod) offsetwatch:unseen_cluster)
          )

      # What the alerts select from: one series for each kind and subject, with one severity and one team,
      # however the replicas differ.
      - record: offsetwatch:risk
        expr: |
          topk without (team) (1, group without (instance, pod) (
            offsetwatch:replica_risk{severity="critical"}
            or ignoring (instance, pod, team) offsetwatch:held_risk
            or ignoring (instance, pod, severity, team) offsetwatch:replica_risk{severity="warning"}
          ))
          unless ignoring (severity, team) offsetwatch:acknowledged_risk

  - name: offsetwatch.consumers
    rules:
      - alert: KafkaConsumerLostPlace
        expr: group without (kind, severity) (offsetwatch:risk{kind="incident", severity="critical"})
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: >-
            Group {{ $labels.consumergroup }} has lost its place in topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            The harm is done.
            {{- range printf "group by (kind) (kafka_consumergroup_incident_open{%s} == 1)" $series | query | sortByLabel "kind" }}
            {{- $kind := .Labels.kind }}
            {{ if eq $kind "expired" }}The broker deleted its offsets
            {{- else if eq $kind "overtaken" }}Retention deleted records that it had not read
            {{- else if eq $kind "rewound" }}It jumped back
            {{- else if eq $kind "skipped" }}It jumped ahead
            {{- else if eq $kind "beyond_end" }}Its commit was found past the end of the log
            {{- else if eq $kind "diverged" }}The log was cut from under its commit
            {{- else }}It lost its place{{ end }}
            {{- range printf "floor(min(kafka_consumergroup_incident_timestamp_seconds{%skind=%q}))" $series $kind | query }} at {{ humanizeTimestamp .Value }}{{ end }}
            ({{ $kind }}{{ range printf "max(kafka_consumergroup_incident_offsets{%skind=%q})" $series $kind | query }}, {{ printf "%.0f" .Value }} offsets{{ end }}).
            {{- end }}
          on_reset: &on_reset >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            auto.offset.reset=earliest replays
            {{ range printf "max(kafka_consumergroup_reset_replay_offsets{%s})" $series | query }}{{ printf "%.0f" .Value }}{{ else }}an unknown number of{{ end }}
            offsets; latest skips
            {{ range printf "max(kafka_consumergroup_reset_skip_offsets{%s})" $series | query }}{{ printf "%.0f" .Value }}{{ else }}an unknown number{{ end }}.
          action: >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='incident'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          status_page: &status_page >-
            /group?name={{ urlquery $labels.consumergroup }}{{ with $labels.kafka_cluster }}&cluster={{ urlquery . }}{{ end }}
          runbook: docs/runbooks/consumers.md#kafkaconsumerlostplace

      - alert: KafkaOffsetsExpiryImminent
        expr: group without (kind, severity) (offsetwatch:risk{kind="expiry", severity="critical"})
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: &expiry_summary >-
            The offsets of group {{ $labels.consumergroup }} in topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }} will expire
          description: &expiry_description >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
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
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='expiry'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          status_page: *status_page
          runbook: docs/runbooks/expiry.md#kafkaoffsetsexpiryimminent

      # Of either severity, so that the ticket does not close when the page begins.
      - alert: KafkaOffsetsExpiring
        expr: group without (kind, severity) (offsetwatch:risk{kind="expiry"})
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
        expr: group without (kind, severity) (offsetwatch:risk{kind="deadline_uncertain", severity="warning"})
        for: 30m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The offsets of group {{ $labels.consumergroup }} in topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }} may expire without warning
          description: Their deadline is unknown, or the group was already idle when it was first seen.
          action: >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='deadline_uncertain'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          status_page: *status_page
          runbook: docs/runbooks/expiry.md#kafkaoffsetsdeadlineuncertain

      - alert: KafkaOffsetsUnsubscribed
        expr: group without (kind, severity) (offsetwatch:risk{kind="unsubscribed", severity="warning"})
        for: 30m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: *expiry_summary
          description: *expiry_description
          on_reset: *on_reset
          action: >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='unsubscribed'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          status_page: *status_page
          runbook: docs/runbooks/expiry.md#kafkaoffsetsunsubscribed

      - alert: KafkaRetentionOvertaking
        expr: group without (kind, severity) (offsetwatch:risk{kind="retention", severity="critical"})
        for: 5m
        keep_firing_for: 10m
        labels: {severity: critical}
        annotations:
          summary: >-
            Retention will overtake group {{ $labels.consumergroup }} in topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            Unread records may be deleted
            {{ range printf "floor(bottomk(1, kafka_consumergroup_retention_headroom_seconds{%s}))" $series | query }}
            {{- if gt .Value 0.0 }}in {{ humanizeDuration .Value }}{{ else }}at any moment{{ end }}
            {{ if eq .Labels.limit "time" }}by retention.ms; not sooner{{ else }}by retention.bytes; that is an estimate{{ end }}.
            {{- else }}soon. The time left is not known at present.{{ end }}
          on_reset: *on_reset
          action: >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='retention'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          status_page: *status_page
          runbook: docs/runbooks/consumers.md#kafkaretentionovertaking

      # The verdict has waited already. It comes and goes with the members of a group that keeps crashing.
      - alert: KafkaConsumerStalled
        expr: group without (kind, severity) (offsetwatch:risk{kind="stalled", severity="critical"})
        keep_firing_for: 10m
        labels: {severity: critical}
        annotations:
          summary: >-
            Group {{ $labels.consumergroup }} is stalled in topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            It has members and unread records, but its commit does not move.
            {{- range printf "floor(max(kafka_consumergroup_lag_seconds{%s}))" $series | query }} The oldest has waited {{ humanizeDuration .Value }}.{{ end }}
            {{- range printf "floor(min(kafka_consumergroup_retention_headroom_seconds{%s}))" $series | query }} Retention may delete it
            {{ if gt .Value 0.0 }}in {{ humanizeDuration .Value }}{{ else }}at any moment{{ end }}.{{ end }}
          on_reset: *on_reset
          action: >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='stalled'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          status_page: *status_page
          runbook: docs/runbooks/consumers.md#kafkaconsumerstalled

      - alert: KafkaCommitStorm
        expr: group without (kind, severity, storage) (offsetwatch:risk{kind="commit_storm", severity="warning"})
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            Group {{ $labels.consumergroup }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }} writes
            {{ range printf "max(rate(kafka_consumergroup_commits_total{%s}[5m]))" $series | query }}{{ printf "%.0f" .Value }}{{ else }}too many{{ end }} commits a second
          description: They all go to one partition of __consumer_offsets, and slow down every group that shares it.
          action: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ if ne $name "team" }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='commit_storm'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          status_page: *status_page
          runbook: docs/runbooks/consumers.md#kafkacommitstorm

      # Whatever no other alert selects, so that a new kind of verdict needs no rule. A change of severity
      # makes a new alert; keep_firing_for is longer than for, so the old one lasts until that fires.
      - alert: KafkaRisk
        expr: |
          group without () (
            offsetwatch:risk
            unless offsetwatch:risk{severity="critical", kind=~"incident|expiry|retention|stalled|offline|under_min_isr|blind"}
            unless offsetwatch:risk{severity="warning", kind=~"expiry|deadline_uncertain|unsubscribed|commit_storm|log_truncated|hazard|partly_blind|groups_dropped"}
          )
        for: 5m
        keep_firing_for: 10m
        annotations:
          summary: >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if not (eq $name "team" "severity") }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%s}[1d]))" $series | query }}{{ .Labels.title }}{{ else }}{{ $labels.kind }}{{ end }}
            {{- with $labels.consumergroup }}: group {{ . }}{{ end }}
            {{- with $labels.topic }}{{ if $labels.consumergroup }},{{ else }}:{{ end }} topic {{ . }}{{ end }}
            {{- with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if not (eq $name "team" "severity") }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            The verdict is {{ $labels.kind }}
            {{- range printf "floor(min(kafka_risk_since_timestamp_seconds{%s}))" $series | query }}, since {{ humanizeTimestamp .Value }}{{ end }}.
            {{- range printf "floor(min(kafka_risk_deadline_timestamp_seconds{%s}))" $series | query }} The harm may come from {{ humanizeTimestamp .Value }}.{{ end }}
            {{- range printf "topk(1, last_over_time(offsetwatch:remedy{%s}[1d]))" $series | query }} Its runbook is {{ .Labels.runbook }}{{ end }}
          action: >-
            {{ $series := printf "kafka_cluster=%q,storage=%q," $labels.kafka_cluster $labels.storage }}{{ range $name, $text := $labels }}{{ if not (eq $name "team" "severity") }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%s}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          status_page: >-
            /{{ with $labels.consumergroup }}group?name={{ urlquery . }}{{ with $labels.kafka_cluster }}&cluster={{ urlquery . }}{{ end }}{{ end }}
          runbook: docs/runbooks/README.md#kafkarisk

  - name: offsetwatch.cluster
    rules:
      - alert: KafkaPartitionsOffline
        expr: group without (kind, severity) (offsetwatch:risk{kind="offline", severity="critical"})
        for: 5m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: Partitions have no leader{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            They can be neither written nor read.
            {{- with printf "topk(5, count by (topic) (group by (topic, partition) (kafka_topic_partition_offline{%s} == 1)))" $series | query }} Worst hit:
            {{- range $index, $topic := sortByLabel "topic" . }}{{ if $index }},{{ end }} {{ .Labels.topic }} ({{ .Value }}){{ end }}.{{ end }}
            {{- with printf "max by (id) (kafka_broker_out_of_sync_partitions{%s}) > 0" $series | query }} These are behind and must NOT start first:
            {{- range $index, $broker := sortByLabel "id" . }}{{ if $index }},{{ end }} broker {{ .Labels.id }} ({{ printf "%.0f" .Value }} partitions){{ end }}.{{ end }}
          action: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='offline'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          runbook: docs/runbooks/cluster.md#kafkapartitionsoffline

      - alert: KafkaPartitionsUnderMinIsr
        expr: group without (kind, severity) (offsetwatch:risk{kind="under_min_isr", severity="critical"})
        for: 5m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: Partitions have too few replicas in sync{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            Writes with acks=all are refused.
            {{- with printf "topk(5, count by (topic) (group by (topic, partition) (kafka_topic_partition_under_min_isr{%s} == 1)))" $series | query }} Worst hit:
            {{- range $index, $topic := sortByLabel "topic" . }}{{ if $index }},{{ end }} {{ .Labels.topic }} ({{ .Value }}){{ end }}.{{ end }}
          action: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='under_min_isr'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          runbook: docs/runbooks/cluster.md#kafkapartitionsunderminisr

      - alert: KafkaLogTruncated
        expr: group without (kind, severity) (offsetwatch:risk{kind="log_truncated", severity="warning"})
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: Topic {{ $labels.topic }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }} may have lost acknowledged records
          description: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            Its log was cut, or a replica that was out of sync became the leader
            {{- range printf "floor(max(kafka_risk_since_timestamp_seconds{%skind='log_truncated'}))" $series | query }}, at {{ humanizeTimestamp .Value }}{{ end }}.
          action: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='log_truncated'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          runbook: docs/runbooks/cluster.md#kafkalogtruncated

      - alert: KafkaConfigHazard
        expr: group without (kind, severity) (offsetwatch:risk{kind="hazard", severity="warning"})
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: Hazard {{ $labels.check }}{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            Nothing is lost yet, but the cluster is set up so that it can be.
            {{- with printf "topk(5, group by (topic) (kafka_config_hazard{%stopic!=''}))" $series | query }} Topics include:{{ range sortByLabel "topic" . }} {{ .Labels.topic }}{{ end }}.{{ end }}
            {{- with printf "group by (id) (kafka_config_hazard{%sid!=''})" $series | query }} Brokers:{{ range sortByLabel "id" . }} {{ .Labels.id }}{{ end }}.{{ end }}
          action: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='hazard'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          runbook: docs/runbooks/cluster.md#kafkaconfighazard

      # Not from the verdict: a poller that hangs gives none, and one replica that sees is enough.
      # The start order of an earlier outage would be wrong, so only present words are used.
      - alert: OffsetwatchBlind
        expr: max without (instance, pod) (offsetwatch_up) == 0
        for: 2m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: offsetwatch cannot reach Kafka{{ with $labels.kafka_cluster }} cluster {{ . }}{{ end }}
          description: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            Kafka is down, or the way to it is. Known expiry deadlines still page; nothing else is watched.
            {{- with printf "max by (id) (kafka_broker_out_of_sync_partitions{%s}) > 0" $series | query }} These are behind and must NOT start first:
            {{- range $index, $broker := sortByLabel "id" . }}{{ if $index }},{{ end }} broker {{ .Labels.id }} ({{ printf "%.0f" .Value }} partitions){{ end }}.{{ end }}
          action: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            {{ range printf "offsetwatch:remedy{%skind='blind'}" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}Its poller gives no verdict. Read the exporter's log, and restart it if it hangs.{{ end }}
          runbook: docs/runbooks/exporter.md#offsetwatchblind

      # Only if no replica reads the source, in the whole cluster or in one shard.
      - alert: OffsetwatchPartlyBlind
        expr: |
          group without (kind, severity) (offsetwatch:risk{kind="partly_blind", severity="warning"})
          and (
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
          action: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='partly_blind'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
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
        expr: group without (kind, severity) (offsetwatch:risk{kind="groups_dropped", severity="warning"})
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: offsetwatch leaves groups out of its metrics{{ with $labels.kafka_cluster }} on {{ . }}{{ end }}
          description: There are more than metrics.max-groups, so the least endangered have no series.
          action: >-
            {{ $series := printf "kafka_cluster=%q," $labels.kafka_cluster }}{{ range $name, $text := $labels }}{{ $series = printf "%s%s=%q," $series $name $text }}{{ end -}}
            {{ range printf "topk(1, last_over_time(offsetwatch:remedy{%skind='groups_dropped'}[1d]))" $series | query -}}
            {{ .Labels.action }}{{ with .Labels.command }} {{ . }}{{ end }}{{ else }}See the runbook.{{ end }}
          runbook: docs/runbooks/exporter.md#offsetwatchgroupsdropped
