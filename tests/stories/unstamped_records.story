# Records without timestamps are as old as when the exporter saw them arrive. The later writes
# keep the broker from deleting the segment while the story looks.
stall-after 3
topic 1 retention.ms=60000
join
commit 0 0
polls
write 0 100 unstamped
wait 23
write 0 1 unstamped
wait 23
write 0 1 unstamped
verdicts retention=critical, stalled=critical
