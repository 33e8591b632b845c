-- More of what tells which project a session is of.
ALTER TABLE sessions ADD COLUMN top TEXT;            -- the top of its working tree
ALTER TABLE sessions ADD COLUMN client_project TEXT; -- the client's id for the repository
ALTER TABLE sessions ADD COLUMN site TEXT;           -- the home that it was found in, or the machine that it was pulled from

DROP INDEX sessions_by_folder;
CREATE INDEX sessions_by_folder ON sessions (cwd, renamed_to, repository, git_commit, branch, top, client_project, site);
