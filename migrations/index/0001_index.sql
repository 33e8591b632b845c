-- What was understood of the transcripts. `xscriptd reindex` works all of it out again from the catalog and store/.
-- Times are milliseconds since 1970.

CREATE TABLE meta (
    key   TEXT PRIMARY KEY,
    value ANY NOT NULL
) STRICT, WITHOUT ROWID;

-- One row for each version of a file that can be parsed. The first columns are copied from the catalog.
CREATE TABLE parses (
    version        INTEGER PRIMARY KEY,
    agent          TEXT NOT NULL,
    session        TEXT NOT NULL,
    name           TEXT NOT NULL,
    born           INTEGER NOT NULL,
    seen           INTEGER NOT NULL,
    size           INTEGER NOT NULL,
    own_id         TEXT,                       -- what a fork that points into this file calls it
    read_until     INTEGER NOT NULL DEFAULT 0, -- the size that it had when it was last read to its end
    offset         INTEGER NOT NULL DEFAULT 0, -- where parsing goes on
    has_gaps       INTEGER NOT NULL DEFAULT 0, -- whether damage was skipped
    last_turn      INTEGER,
    distinct_turns INTEGER,                    -- counted only where there is another version to compare with
    base           TEXT,                       -- the own_id of the file that this one continues
    base_bytes     INTEGER,
    parser         TEXT,                       -- its state as JSON
    brief_title    TEXT,                       -- of a model's brief
    brief_model    TEXT
) STRICT;
CREATE INDEX parses_of_file ON parses (agent, session, name);
CREATE INDEX parses_due ON parses (born) WHERE read_until < size;
CREATE INDEX parses_by_own_id ON parses (own_id) WHERE own_id IS NOT NULL;
CREATE INDEX parses_by_base ON parses (base) WHERE base IS NOT NULL;

-- The parser's state every few megabytes, from which a page of a long transcript is read.
CREATE TABLE waypoints (
    version INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    line    INTEGER NOT NULL,
    parser  TEXT NOT NULL,
    PRIMARY KEY (version, line)
) STRICT;

-- The notes that the rules took of a transcript, with secrets masked. They are made when first asked for.
CREATE TABLE notes (
    version INTEGER PRIMARY KEY REFERENCES parses ON DELETE CASCADE,
    size    INTEGER NOT NULL, -- how much of the version they cover
    rules   INTEGER NOT NULL, -- the version of the rules
    notes   BLOB NOT NULL     -- zstd-compressed JSON
) STRICT;

-- Names given to sessions outside their transcripts.
CREATE TABLE names (
    version INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    session TEXT NOT NULL,
    name    TEXT NOT NULL,
    PRIMARY KEY (version, session)
) STRICT, WITHOUT ROWID;
CREATE INDEX names_of_session ON names (session);

-- Files of no session, such as plans, that a transcript uses.
CREATE TABLE links (
    version INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    name    TEXT NOT NULL,
    PRIMARY KEY (version, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_to_file ON links (name);

CREATE TABLE sessions (
    id              TEXT NOT NULL,
    agent           TEXT NOT NULL,
    state           TEXT NOT NULL, -- present, pruned, shrunk or elsewhere
    title           TEXT,
    cwd             TEXT,
    branch          TEXT,
    models          TEXT NOT NULL, -- a JSON array
    client_version  TEXT,
    started         INTEGER NOT NULL,
    updated         INTEGER NOT NULL,
    human_turns     INTEGER NOT NULL,
    assistant_turns INTEGER NOT NULL,
    tool_calls      INTEGER NOT NULL,
    parent          TEXT,
    relation        TEXT,          -- fork or subagent
    lineage         TEXT,          -- shared by a session and the forks that copied it
    files           INTEGER NOT NULL,
    bytes           INTEGER NOT NULL,
    unknown_records INTEGER NOT NULL,
    unparsed_lines  INTEGER NOT NULL,
    overlong_lines  INTEGER NOT NULL,
    is_named        INTEGER NOT NULL, -- whether the title was given, and not made up
    git_commit      TEXT,
    machine         TEXT NOT NULL,
    title_by        TEXT,             -- the model whose brief gave the title
    renamed_to      TEXT,             -- the name that its folder has been given since
    repository      TEXT,             -- host/owner/name
    PRIMARY KEY (id, agent)
) STRICT;
CREATE INDEX sessions_by_folder ON sessions (cwd, renamed_to, repository, git_commit, branch);
CREATE INDEX sessions_of_parent ON sessions (parent) WHERE parent IS NOT NULL;

-- What a run of lines holds, as lists of zstd-compressed JSON. The versions of a file share the runs that they have in
-- common. Keeping the text here lets a search show its hits without decoding a pack.
CREATE TABLE blocks (
    id       INTEGER PRIMARY KEY,
    digest   BLOB NOT NULL, -- of the file's name and all that follows
    labels   BLOB NOT NULL, -- of up to 256 passages: line within the block, kind, time and length
    activity BLOB NOT NULL, -- turns, tool calls and token usage
    texts    BLOB NOT NULL
) STRICT;
CREATE INDEX blocks_by_digest ON blocks (digest);

CREATE TABLE placements (
    version    INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    position   INTEGER NOT NULL,
    block      INTEGER NOT NULL,
    first_line INTEGER NOT NULL,
    PRIMARY KEY (version, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX placements_of_block ON placements (block);

CREATE TRIGGER last_placement_takes_block AFTER DELETE ON placements BEGIN
    DELETE FROM blocks WHERE id = old.block AND NOT EXISTS (SELECT 1 FROM placements WHERE block = old.block);
END;

-- What each call wrote to each file. A line is counted from its block's first.
CREATE TABLE edits (
    block   INTEGER NOT NULL REFERENCES blocks ON DELETE CASCADE,
    line    INTEGER NOT NULL,
    second  INTEGER,
    call    INTEGER NOT NULL, -- a digest of the call's id and its file
    name    TEXT NOT NULL,    -- the last part of the path, in lower case
    path    TEXT NOT NULL,
    added   BLOB NOT NULL,    -- four bytes of a digest for each line
    removed BLOB NOT NULL
) STRICT;

CREATE INDEX edits_of_block ON edits (block);
CREATE INDEX edits_by_name ON edits (name);

-- A command that commits, with its message; or with a hash, a commit that one reported, with its subject.
CREATE TABLE commits (
    block  INTEGER NOT NULL REFERENCES blocks ON DELETE CASCADE,
    line   INTEGER NOT NULL,
    second INTEGER,
    call   INTEGER NOT NULL,
    hash   TEXT,
    text   TEXT NOT NULL
) STRICT;

CREATE INDEX commits_of_block ON commits (block);

-- Calls that failed or were refused, and so wrote nothing.
CREATE TABLE failures (
    block INTEGER NOT NULL REFERENCES blocks ON DELETE CASCADE,
    call  INTEGER NOT NULL,
    PRIMARY KEY (call, block)
) STRICT, WITHOUT ROWID;

CREATE INDEX failures_of_block ON failures (block);

-- What a model answered to a prompt about several sessions. Any of those may be the one that is forgotten.
CREATE TABLE answers (
    id     INTEGER PRIMARY KEY,
    prompt BLOB NOT NULL UNIQUE, -- its hash
    answer TEXT NOT NULL
) STRICT;

CREATE TRIGGER parses_take_answers AFTER DELETE ON parses BEGIN
    DELETE FROM answers;
END;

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

CREATE VIRTUAL TABLE stems USING fts5vocab (words, row);

CREATE TRIGGER blocks_leave_words AFTER DELETE ON blocks BEGIN
    DELETE FROM words WHERE rowid BETWEEN old.id * 256 AND old.id * 256 + 255;
END;

CREATE TRIGGER titles_leave_words AFTER DELETE ON titles BEGIN
    DELETE FROM words WHERE rowid = -old.id;
END;
