//! JSON-RPC batches, which MCP 2025-03-26 requires and the protocol library lacks. A batch is taken apart on its way
//! in, and its answers are gathered on their way out.

use rmcp::model::{ClientJsonRpcMessage, ErrorCode};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Default)]
struct Batch {
    awaited: Vec<Value>,
    answers: Vec<Value>,
}

#[derive(Default)]
pub(crate) struct Batches(Vec<Batch>);

fn line_of(message: &Value) -> Vec<u8> {
    format!("{message}\n").into_bytes()
}

impl Batches {
    /// Takes a line from the client, and gives the lines for the server.
    pub(crate) fn receive(&mut self, line: Vec<u8>) -> Vec<u8> {
        let messages = match serde_json::from_slice(&line) {
            Ok(Value::Array(messages)) if !messages.is_empty() => messages,
            Ok(message) => {
                self.note_cancellation(&message);
                return line;
            }
            Err(_) => return line,
        };
        let mut batch = Batch::default();
        let mut lines = Vec::new();
        for message in &messages {
            match ClientJsonRpcMessage::deserialize(message) {
                Ok(ClientJsonRpcMessage::Request(request)) => batch.awaited.push(json!(request.id)),
                Ok(_) => {}
                Err(_) => {
                    let error = json!({"code": ErrorCode::INVALID_REQUEST, "message": "Invalid request"});
                    batch.answers.push(json!({"jsonrpc": "2.0", "id": message["id"], "error": error}));
                    continue;
                }
            }
            lines.extend(line_of(message));
        }
        self.0.push(batch);
        messages.iter().for_each(|message| self.note_cancellation(message));
        lines
    }

    /// A cancelled request may never be answered.
    fn note_cancellation(&mut self, message: &Value) {
        if message["method"] == "notifications/cancelled" {
            self.stop_awaiting(&message["params"]["requestId"]);
        }
    }

    fn stop_awaiting(&mut self, id: &Value) -> Option<&mut Batch> {
        let batch = self.0.iter_mut().find(|batch| batch.awaited.contains(id))?;
        batch.awaited.retain(|awaited| awaited != id);
        Some(batch)
    }

    /// Takes a line from the server, and gives the lines that the client can have now.
    pub(crate) fn answer(&mut self, line: Vec<u8>) -> Vec<u8> {
        if self.0.is_empty() {
            return line;
        }
        let Ok(message) = serde_json::from_slice::<Value>(&line) else { return line };
        let Some(batch) = self.stop_awaiting(&message["id"]) else { return line };
        batch.answers.push(message);
        self.take_finished()
    }

    /// A line for each batch that awaits nothing more. One of only notifications gets none.
    pub(crate) fn take_finished(&mut self) -> Vec<u8> {
        let finished = self.0.extract_if(.., |batch| batch.awaited.is_empty());
        let answered = finished.filter(|batch| !batch.answers.is_empty());
        answered.flat_map(|batch| line_of(&Value::Array(batch.answers))).collect()
    }
}
