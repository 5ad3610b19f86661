apiVersion: v2
name: offsetwatch
description: Prometheus exporter for Kafka that warns before a consumer loses its place
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [kafka, prometheus, exporter, monitoring]
