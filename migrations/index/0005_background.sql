-- Whether a program ran the session for itself.
ALTER TABLE sessions ADD COLUMN background INTEGER NOT NULL DEFAULT 0;
