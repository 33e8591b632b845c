-- The catalog is derived: `xscriptd reindex` builds all of it again from store/.
-- Times are milliseconds since 1970, except mtime and ctime, which are nanoseconds. Paths are bytes.

CREATE TABLE meta (
    key   TEXT PRIMARY KEY,
    value ANY NOT NULL
) STRICT, WITHOUT ROWID;

-- What the journal says ---------------------------------------------------------------------------------

CREATE TABLE files (
    id      INTEGER PRIMARY KEY,
    agent   TEXT NOT NULL,
    session TEXT NOT NULL, -- empty for a file of no session
    name    TEXT NOT NULL,
    role    TEXT NOT NULL, -- transcript, subagent, names, brief or other
    UNIQUE (agent, session, name)
) STRICT;

CREATE TABLE versions (
    id      INTEGER PRIMARY KEY,
    file    INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    size    INTEGER NOT NULL,
    born    INTEGER NOT NULL,
    seen    INTEGER NOT NULL,
    mtime   INTEGER NOT NULL,
    path    BLOB NOT NULL,
    cause   TEXT NOT NULL,
    machine TEXT NOT NULL,
    pulled_from TEXT
) STRICT;
CREATE INDEX versions_of_file ON versions (file);

-- The chunk that ends at byte `stop` of a version. No foreign key: the line that introduces a version may be
-- damaged while a later one still names it.
CREATE TABLE extents (
    version INTEGER NOT NULL,
    stop    INTEGER NOT NULL,
    length  INTEGER NOT NULL,
    hash    BLOB NOT NULL,
    PRIMARY KEY (version, stop)
) STRICT, WITHOUT ROWID;
CREATE INDEX extents_of_chunk ON extents (hash);

-- Where a file lies in the source folders, or lay until it was deleted.
CREATE TABLE places (
    root      BLOB NOT NULL,
    path      BLOB NOT NULL,
    file      INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    version   INTEGER NOT NULL,
    size      INTEGER NOT NULL,
    seen      INTEGER NOT NULL,
    length    INTEGER NOT NULL,
    mtime     INTEGER NOT NULL,
    ctime     INTEGER NOT NULL,
    inode     INTEGER NOT NULL,
    certainty TEXT NOT NULL,
    coding    TEXT NOT NULL,
    gone      INTEGER,
    PRIMARY KEY (root, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX places_of_file ON places (file);

CREATE TABLE departures (
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    time INTEGER NOT NULL,
    how  TEXT NOT NULL,
    root BLOB NOT NULL,
    path BLOB NOT NULL,
    PRIMARY KEY (file, time, how, root, path)
) STRICT, WITHOUT ROWID;

-- An empty name stands for the whole session.
CREATE TABLE forgotten_files (
    agent   TEXT NOT NULL,
    session TEXT NOT NULL,
    name    TEXT NOT NULL,
    PRIMARY KEY (agent, session, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE forgotten_versions (id INTEGER PRIMARY KEY) STRICT;

-- What the objects hold ---------------------------------------------------------------------------------

CREATE TABLE objects (
    id       INTEGER PRIMARY KEY,
    name     TEXT NOT NULL UNIQUE,
    is_pack  INTEGER NOT NULL,
    bytes    INTEGER NOT NULL,
    verified INTEGER,
    fault    TEXT
) STRICT;

-- Chunks found damaged have no row.
CREATE TABLE chunks (
    hash   BLOB NOT NULL,
    object INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,
    length INTEGER NOT NULL,
    PRIMARY KEY (hash, object)
) STRICT, WITHOUT ROWID;
CREATE INDEX chunks_of_object ON chunks (object);

CREATE TABLE damaged_versions (
    version INTEGER PRIMARY KEY REFERENCES versions ON DELETE CASCADE
) STRICT;

-- What the transcripts say ------------------------------------------------------------------------------

-- Versions with bytes that have not been parsed yet.
CREATE TABLE unparsed (
    version INTEGER PRIMARY KEY REFERENCES versions ON DELETE CASCADE
) STRICT;

CREATE TABLE parses (
    version    INTEGER PRIMARY KEY REFERENCES versions ON DELETE CASCADE,
    offset     INTEGER NOT NULL,
    parser     TEXT,             -- its state as JSON, from which parsing goes on
    last_turn  INTEGER,
    base       TEXT,             -- the Codex rollout that this one continues
    base_bytes INTEGER,
    has_turns  INTEGER NOT NULL
) STRICT;
CREATE INDEX parses_by_base ON parses (base) WHERE base IS NOT NULL;

-- The parser's state every few megabytes, from which a page of a long transcript is read.
CREATE TABLE waypoints (
    version INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    line    INTEGER NOT NULL,
    parser  TEXT NOT NULL,
    PRIMARY KEY (version, line)
) STRICT;

-- Kept only for transcripts with several versions, to tell whether one has lost what another holds.
CREATE TABLE turns (
    version INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    digest  INTEGER NOT NULL,
    count   INTEGER NOT NULL,
    PRIMARY KEY (version, digest)
) STRICT, WITHOUT ROWID;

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
    PRIMARY KEY (id, agent)
) STRICT;
CREATE INDEX sessions_of_parent ON sessions (parent) WHERE parent IS NOT NULL;
