-- The searchable text of a version, in blocks of up to 256 passages, as zstd-compressed JSON. Keeping it here
-- lets a search show its hits without decoding a pack.
CREATE TABLE passages (
    id      INTEGER PRIMARY KEY,
    version INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    labels  BLOB NOT NULL, -- line, kind, time and length, apart so that ranking need not decode the texts
    texts   BLOB NOT NULL
) STRICT;
CREATE INDEX passages_of_version ON passages (version);

CREATE TABLE titles (
    id      INTEGER PRIMARY KEY,
    agent   TEXT NOT NULL,
    session TEXT NOT NULL,
    title   TEXT NOT NULL,
    UNIQUE (session, agent)
) STRICT;

-- A rowid is a block's id times 256 plus the passage's place in it, or a title's id negated.
-- `parts` has the pieces of camelCase words; `context` has the end of what a person was replying to.
CREATE VIRTUAL TABLE words USING fts5 (
    text, parts, context,
    content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);

CREATE TRIGGER passages_leave_words AFTER DELETE ON passages BEGIN
    DELETE FROM words WHERE rowid BETWEEN old.id * 256 AND old.id * 256 + 255;
END;

CREATE TRIGGER titles_leave_words AFTER DELETE ON titles BEGIN
    DELETE FROM words WHERE rowid = -old.id;
END;

-- Turns, tool calls and token usage, in blocks of zstd-compressed JSON.
CREATE TABLE activity (
    id      INTEGER PRIMARY KEY,
    version INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    packed  BLOB NOT NULL
) STRICT;
CREATE INDEX activity_of_version ON activity (version);
