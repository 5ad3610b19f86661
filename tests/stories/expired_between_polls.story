# The offset expires, and the consumer replays up to it again, before the next poll.
topic 1
write 0 2000
join
commit 0 1500
polls
leave
wait 45
pause
expire
join
commit 0 100
commit 0 1500
resume
incidents expired 1500 resume=1500 closed, rewound 1400 resume=1500 closed
verdicts none
