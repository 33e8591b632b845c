//! The allow-list: the tables and columns that are read. The rest of the database holds credentials.

/// The forms in which OpenCode has kept sessions, oldest first. One session can be in all three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    Files,
    Version1,
    Version2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holds {
    Session,
    Messages,
    Parts,
    Todos,
    Media,
}

#[derive(Debug)]
pub(super) struct Table {
    /// Its name in SQL and in a stream.
    pub name: &'static str,
    pub form: Form,
    pub holds: Holds,
    /// SQL for what tells a session's rows apart, and for their order.
    pub key: &'static str,
    pub order: &'static str,
    /// One that a version of the client lacks is left out.
    pub columns: &'static [&'static str],
}

const SESSION_COLUMNS: &[&str] = &[
    "id",
    "project_id",
    "parent_id",
    "fork_session_id",
    "fork_boundary",
    "slug",
    "directory",
    "path",
    "title",
    "version",
    "summary_additions",
    "summary_deletions",
    "summary_files",
    "metadata",
    "cost",
    "tokens_input",
    "tokens_output",
    "tokens_reasoning",
    "tokens_cache_read",
    "tokens_cache_write",
    "revert",
    "permission",
    "agent",
    "model",
    "time_created",
    "time_updated",
    "time_archived",
];

const fn files(name: &'static str, holds: Holds) -> Table {
    Table { name, form: Form::Files, holds, key: "", order: "", columns: &[] }
}

const fn session(name: &'static str, form: Form) -> Table {
    Table { name, form, holds: Holds::Session, key: "id", order: "id", columns: SESSION_COLUMNS }
}

static TABLES: &[Table] = &[
    files("session.json", Holds::Session),
    files("message.json", Holds::Messages),
    files("part.json", Holds::Parts),
    files("todo.json", Holds::Todos),
    session("session", Form::Version1),
    Table {
        name: "message",
        form: Form::Version1,
        holds: Holds::Messages,
        key: "id",
        order: "time_created, id",
        columns: &["data"],
    },
    Table {
        name: "part",
        form: Form::Version1,
        holds: Holds::Parts,
        key: "id",
        order: "id",
        columns: &["message_id", "data"],
    },
    Table {
        name: "todo",
        form: Form::Version1,
        holds: Holds::Todos,
        key: "position",
        order: "position",
        columns: &["position", "content", "status", "priority"],
    },
    session("session_v2", Form::Version2),
    Table {
        name: "session_message",
        form: Form::Version2,
        holds: Holds::Messages,
        key: "id",
        order: "seq",
        columns: &["type", "seq", "data"],
    },
    Table {
        name: "session_part",
        form: Form::Version2,
        holds: Holds::Parts,
        key: "message_id || '/' || ordinal",
        order: "ordinal",
        columns: &["message_id", "ordinal", "type", "call_id", "data"],
    },
    Table {
        name: "blob",
        form: Form::Version2,
        holds: Holds::Media,
        key: "hash",
        order: "hash",
        columns: &["mime", "data"],
    },
];

pub(super) fn named(name: &str) -> Option<&'static Table> {
    TABLES.iter().find(|table| table.name == name)
}

impl Form {
    pub(super) fn tables(self) -> impl Iterator<Item = &'static Table> {
        TABLES.iter().filter(move |table| table.form == self)
    }

    pub(super) fn table(self, holds: Holds) -> Option<&'static Table> {
        self.tables().find(|table| table.holds == holds)
    }
}
