# shellcheck shell=bash
# One at a time, and before any test's clock runs.
for version in 4.4.0 3.9.2 0.8.2.2; do
  jars=$(scripts/kafka-jars "$version")
  # An archive of the classes that an earlier run has listed saves a third of each broker's start.
  if [[ -s $jars.classes && ! -f $jars.jsa ]]; then
    java -Xshare:dump -XX:+UseSerialGC -Xlog:disable -cp "$jars/*" \
      -XX:SharedClassListFile="$jars.classes" -XX:SharedArchiveFile="$jars.jsa" || rm -f "$jars".{classes,jsa}
  fi
done
