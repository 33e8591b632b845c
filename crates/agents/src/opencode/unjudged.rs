//! Release 0.2.0 recorded that a row had gone, and not whether it was lost.

use serde::{Deserialize, Serialize};

use super::tables::{self, Form, Holds};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Unjudged {
    /// Among the rows that went together.
    has_message_gone: bool,
}

impl Unjudged {
    /// An undo takes messages, whose lines come first. So parts that go by themselves are lost.
    pub(super) fn is_loss(&mut self, table: &str, is_gone_unjudged: bool) -> bool {
        let Some(table) = tables::named(table).filter(|_| is_gone_unjudged) else {
            self.has_message_gone = false;
            return false;
        };
        self.has_message_gone |= table.holds == Holds::Messages;
        table.holds == Holds::Parts && table.form != Form::Version2 && !self.has_message_gone
    }
}

#[cfg(test)]
mod tests {
    use crate::{Agent, Inventory, Parser};

    fn is_lost(gone: &[&str]) -> bool {
        let line = |table: &&str, row| {
            format!("{{\"table\":\"{table}\",\"key\":\"{table}1\",\"done\":true,\"row\":{row}}}\n")
        };
        let written = ["message", "part"].iter().map(|table| line(table, r#"{"data":{"type":"text"}}"#));
        let stream: String = written.chain(gone.iter().map(|table| line(table, "null"))).collect();
        let mut parser = Parser::new(Agent::OpenCode);
        parser.feed(stream.as_bytes(), u64::MAX, &mut drop).unwrap();
        let is_lost = Inventory::read(&mut stream.as_bytes()).unwrap().has_lost_rows();
        assert_eq!(parser.standing().hides_turns, is_lost);
        is_lost
    }

    #[test]
    fn parts_that_went_without_a_message_are_lost() {
        assert!(is_lost(&["part"]));
        assert!(!is_lost(&["message", "part"]));
    }
}
