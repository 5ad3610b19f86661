# A consumer keeps up through a deploy of its own and a restart of the exporter.
topic 2
join
commit 0 0
commit 1 0
polls
write 0 3000
write 1 200
commit 0 1500
commit 1 200
polls
commit 0 3000
incidents none
verdicts none
leave
write 1 50
polls
join
commit 1 220
polls
stop
write 0 2000
commit 0 4000
commit 0 5000
commit 1 250
start
polls
incidents none
verdicts none
