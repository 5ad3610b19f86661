# shellcheck shell=bash
# One at a time, and before any test's clock runs.
for version in 4.4.0 3.9.2 0.8.2.2; do scripts/kafka-jars "$version" >/dev/null; done
