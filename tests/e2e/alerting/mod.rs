//! The shipped rules and dashboards, on a real Prometheus and Alertmanager.
