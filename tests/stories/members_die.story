# A group that was running stops, and records wait for longer than its window.
stall-after 3
topic 1
write 0 100
join
commit 0 100
polls
verdicts none
leave
write 0 300
polls
write 0 300
wait 4
verdicts stopped=warning
join
commit 0 400
polls
commit 0 700
verdicts none
incidents none
