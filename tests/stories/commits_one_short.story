# A client commits the last offset that it handled, so its lag rests at 1.
stall-after 3
topic 1
write 0 100
join
commit 0 99
polls
wait 4
verdicts none
# It is stuck after all, if more arrives and it does not move.
write 0 50
wait 4
verdicts stalled=critical
commit 0 149
verdicts none
purge 0 150
polls
incidents none
verdicts none
