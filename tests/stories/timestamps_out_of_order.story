# The oldest unread record is 100 s old. Older ones, before and after the log start, must not make
# it look close to the retention of two hours.
stall-after 3
stop
topic 1 segment.ms=100000 retention.ms=7200000
write 0 10 3000
write 0 10 6000
write 0 10 100
write 0 10 50
purge 0 12
join
commit 0 25
start
wait 4
verdicts stalled=critical
incidents none
