-- Words are taken out of the full-text index by their text, which erases them where they lie. A delete by rowid only
-- hides them until all segments are merged.
DROP TRIGGER blocks_leave_words;
DROP TRIGGER titles_leave_words;
DROP TRIGGER last_placement_takes_block;
DROP TABLE stems;
DROP TABLE words;

-- A rowid is a block's id times 256 plus the passage's place in it, or a title's id negated.
-- `parts` has the pieces of camelCase words; `context` has the end of what a person was replying to.
CREATE VIRTUAL TABLE words USING fts5 (
    text, parts, context,
    content = '', tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);
-- Twice the usual number of segments to a merge halves the work of merging, and costs a search little.
INSERT INTO words (words, rank) VALUES ('automerge', 8);
-- With the same number, the command `merge` finishes every merge that was begun.
INSERT INTO words (words, rank) VALUES ('usermerge', 8);

CREATE VIRTUAL TABLE stems USING fts5vocab (words, row);

-- The end of the proposal in an earlier block that the first reply in this one answers, compressed like `texts`.
ALTER TABLE blocks ADD COLUMN context BLOB NOT NULL DEFAULT x'';

-- Blocks that have lost a placement. Those that have none left go before the transaction ends.
CREATE TABLE displaced (block INTEGER PRIMARY KEY) STRICT;

CREATE TRIGGER placements_leave_block AFTER DELETE ON placements BEGIN
    INSERT OR IGNORE INTO displaced VALUES (old.block);
END;

-- Earlier releases did not overwrite what they deleted.
INSERT INTO meta SELECT 'has_remnants', 1 FROM meta WHERE key = 'parser_version';
