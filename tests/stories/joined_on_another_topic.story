# A member that subscribes to another topic costs a stopped group its old commits. The group left
# the topic a moment ago, so it has not dropped it on purpose.
topic 1
write 0 100
join
commit 0 40
polls
wait 61
leave
polls
join other
expire
incidents expired 40 resume=40 open
verdicts incident=critical
leave
polls
incidents expired 40 resume=40 open
