{{- $name := include "offsetwatch.name" . -}}
{{- $isSharded := gt (int .Values.shards) 1 -}}
{{- /* Sharded, each replica is a StatefulSet, and a pod's number is its shard. */ -}}
{{- range $replica := until (ternary (int .Values.replicas) 1 $isSharded) }}
{{- with $ }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $replica | eq 0 | ternary $name (printf "%s-r%d" (trunc 48 $name) $replica) }}
  {{- include "offsetwatch.metadata" (list . dict) | nindent 2 }}
spec:
  serviceName: {{ $name }}
  replicas: {{ ternary .Values.shards .Values.replicas $isSharded }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "offsetwatch.selector" . | nindent 6 }}
      {{- if $replica }}
      offsetwatch/replica: {{ quote $replica }}
      {{- end }}
  template:
    metadata:
      labels:
        {{- include "offsetwatch.selector" . | nindent 8 }}
        {{- if $replica }}
        offsetwatch/replica: {{ quote $replica }}
        {{- end }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/config: {{ include "offsetwatch.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- if .Values.maintenance }}
      # As process 1, sleep ignores SIGTERM.
      terminationGracePeriodSeconds: 1
      {{- end }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}{{ dict $field . | toYaml | nindent 6 }}{{ end }}
      {{- end }}
      containers:
        - name: offsetwatch
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          {{- if .Values.maintenance }}
          command: [sleep, infinity]
          {{- else if .Values.extraArgs }}
          args: {{- toYaml .Values.extraArgs | nindent 12 }}
          {{- end }}
          # Variables, not flags, so that `kubectl exec ... offsetwatch check` has the same settings.
          env:
            - {name: OFFSETWATCH_CONFIG__FILE, value: /etc/offsetwatch/config/offsetwatch.yaml}
            - {name: OFFSETWATCH_STATE__DIR, value: /var/lib/offsetwatch}
            - {name: OFFSETWATCH_WEB__LISTEN_ADDRESS, value: ":9308"}
            {{- if $isSharded }}
            - {name: OFFSETWATCH_SHARD__COUNT, value: {{ quote .Values.shards }}}
            - name: OFFSETWATCH_SHARD__INDEX
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}
            {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with .Values.secrets.env }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          {{- end }}
          ports:
            - {name: web, containerPort: 9308}
          {{- if not .Values.maintenance }}
          {{- range $probe, $path := dict "livenessProbe" "/-/healthy" "readinessProbe" "/-/ready" }}
          {{ $probe }}:
            {{- if eq $.Values.probes "tcp" }}
            tcpSocket: {port: web}
            {{- else }}
            httpGet: {path: {{ $path }}, port: web, scheme: {{ upper $.Values.service.scheme }}}
            {{- end }}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- end }}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/offsetwatch/config, readOnly: true}
            - {name: state, mountPath: /var/lib/offsetwatch}
            - {name: tmp, mountPath: /tmp}
            {{- range $index, $secret := .Values.secrets.mount }}
            - {name: secret-{{ $index }}, mountPath: "/etc/offsetwatch/secrets/{{ $secret }}", readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 16Mi}}
        {{- range $index, $secret := .Values.secrets.mount }}
        - {name: secret-{{ $index }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.persistence.size }}}
  {{- else }}
        - {name: state, emptyDir: {}}
  {{- end }}
{{- end }}
{{- end }}
