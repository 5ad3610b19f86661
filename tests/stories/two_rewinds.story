# A small rewind does not erase a large one that has closed.
topic 1
write 0 40000
commit 0 38000
polls
commit 0 1000
incidents rewound 37000 resume=38000 open
verdicts incident=warning
commit 0 38000
incidents rewound 37000 resume=38000 closed
commit 0 37989
incidents rewound 37000 resume=38000 closed, rewound 11 resume=38000 open
verdicts none
