# The offset expires and the consumer restarts at `latest`, while the exporter is down.
topic 1
write 0 2000
join
commit 0 400
polls
leave
wait 45
stop
expire
join
commit 0 2000
start
incidents expired 400 resume=400 closed, skipped 1600 resume=400 open
verdicts incident=critical
