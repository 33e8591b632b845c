DROP TRIGGER parses_take_answers;
DROP TABLE answers;
DROP TABLE notes;
ALTER TABLE parses DROP COLUMN brief_title;
ALTER TABLE parses DROP COLUMN brief_model;

-- What a transcript's end leaves in the air, as JSON: its to-dos, its last words, and the lines that were taken back.
ALTER TABLE parses ADD COLUMN watcher TEXT;

-- What each piece of a version adds to the notes, as lists of zstd-compressed JSON.
CREATE TABLE notes (
    version INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    offset  INTEGER NOT NULL, -- where the piece begins
    moments BLOB NOT NULL,    -- of a transcript: what happened
    entries BLOB NOT NULL,    -- of a ledger or a kept brief
    PRIMARY KEY (version, offset)
) STRICT;

CREATE INDEX parses_of_ledgers ON parses (agent, session) WHERE name GLOB 'xscriptd/*';
