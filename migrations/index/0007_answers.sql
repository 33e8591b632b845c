-- Whether the person answers a question in the piece. A page looks further back for those than for anything else.
ALTER TABLE notes ADD COLUMN has_answer INTEGER NOT NULL DEFAULT 0;

CREATE INDEX notes_with_answers ON notes (version) WHERE has_answer;
