-- Whether the client would resume the version, as JSON.
ALTER TABLE parses ADD COLUMN standing TEXT;

-- A hash of the columns that decide which version is the best, so that rot in them shows.
ALTER TABLE parses ADD COLUMN seal BLOB;

-- Every folder that a transcript has been in.
CREATE TABLE folders (
    version INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    folder  TEXT NOT NULL,
    PRIMARY KEY (version, folder)
) STRICT, WITHOUT ROWID;
