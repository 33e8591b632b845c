-- Where a call that edits or commits began, and where one failed. Ids repeat, so a failure is that of the last call
-- before it.
CREATE TABLE calls (
    block      INTEGER NOT NULL REFERENCES blocks ON DELETE CASCADE,
    line       INTEGER NOT NULL,
    call       INTEGER NOT NULL,
    has_failed INTEGER NOT NULL,
    PRIMARY KEY (call, has_failed, block, line)
) STRICT, WITHOUT ROWID;

CREATE INDEX calls_of_block ON calls (block);

-- Until its transcript is read again, a failure stands after every call with its id.
INSERT INTO calls SELECT block, 1 << 40, call, TRUE FROM failures;

DROP TABLE failures;
