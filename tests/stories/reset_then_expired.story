# The way back from an expiry is where the group stood then, not where it was before a reset.
topic 1
write 0 6000
commit 0 5000
polls
commit 0 0
incidents rewound 5000 resume=5000 open
expire
incidents rewound 5000 resume=5000 open, expired 0 resume=0 open
verdicts incident=critical
