-- What was understood of the transcripts is in index.sqlite, which follows this file through the tables below.
DROP TRIGGER passages_leave_words;
DROP TRIGGER titles_leave_words;
DROP TABLE words;
DROP TABLE titles;
DROP TABLE passages;
DROP TABLE activity;
DROP TABLE sessions;
DROP TABLE links;
DROP TABLE names;
DROP TABLE turns;
DROP TABLE waypoints;
DROP TABLE parses;
DROP TABLE unparsed;
DELETE FROM meta WHERE key = 'parser_version' OR key GLOB 'has_roles/*';

-- The latest change to each file. A stamp is greater than every earlier one in either table.
CREATE TABLE changes (
    stamp INTEGER PRIMARY KEY,
    file  INTEGER NOT NULL UNIQUE REFERENCES files ON DELETE CASCADE
) STRICT;

-- Sessions that have lost a file or a version. An empty session stands for the files of no session.
CREATE TABLE removals (
    stamp   INTEGER PRIMARY KEY,
    agent   TEXT NOT NULL,
    session TEXT NOT NULL
) STRICT;
