# No poll sees the rewind, but __consumer_offsets has each commit.
topic 1
write 0 5000
join
commit 0 5000
polls
pause
commit 0 0
commit 0 2500
commit 0 5000
resume
incidents rewound 5000 resume=5000 closed
verdicts none
