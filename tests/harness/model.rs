//! A script in place of a model, which answers the real prompts.
//!
//! It makes a note of each line of a session that reads `kind: text`. For a review it takes the lines of `~/verdicts`,
//! `verdict|words of the note|words of the evidence`, and looks up the ids in the prompt.

use std::fs;

use serde_json::Value;

use crate::harness::Home;

const SCRIPT: &str = r#"PATH=/usr/bin:/bin
prompt=$(mktemp "$HOME/prompts/XXXXXX"); cat >"$prompt"
if head -n 1 "$prompt" | grep -q '^Review'; then
    test -e "$HOME/raw" && exec cat "$HOME/raw"
    awk -F'|' 'function first(words,  i, parts) {
            for (i = 1; i <= count; i++) if (index(lines[i], words)) { split(lines[i], parts, " "); return parts[1] }
            return words
        }
        NR == FNR { if (/^END/) inside = 0; if (inside) lines[++count] = $0; if (/^BEGIN/) inside = 1; next }
        { printf "{\"note\": \"%s\", \"verdict\": \"%s\", \"by\": \"%s\"}\n", first($2), $1, first($3) }' "$prompt" "$HOME/verdicts"
else
    echo '{"title": "By the script"}'
    awk '/^- \[L[0-9]+\]/ { line = substr($2, 3, length($2) - 3) }
        /^END/ { exit }
        /^  (intent|open|rejected|decided|outcome): / {
            text = substr($0, length($1) + 4); kind = substr($1, 1, length($1) - 1)
            printf "{\"kind\": \"%s\", \"text\": \"%s\", \"evidence\": [{\"line\": %s, \"quote\": \"%s\"}]}\n", kind, text, line, text
        }' "$prompt"
fi
"#;

impl Home {
    /// The lines of `config.toml` that make it the model `script`.
    pub fn script_model(&self) -> String {
        fs::create_dir_all(self.path.join("prompts")).unwrap();
        self.write("verdicts", "");
        format!("[models.script]\ncommand = ['/bin/sh', {:?}]\n", self.write("script.sh", SCRIPT))
    }

    /// Those that begin so, in no order.
    pub fn prompts(&self, start: &str) -> Vec<String> {
        let files = fs::read_dir(self.path.join("prompts")).unwrap();
        let prompts = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
        prompts.filter(|prompt| prompt.starts_with(start)).collect()
    }

    /// The one hit of this kind, open or closed, that has these words.
    #[track_caller]
    pub fn note(&self, kind: &str, words: &str) -> Value {
        let hits = self.json(&["search", "--kind", kind, "--closed", "--limit", "9999"]);
        let has_words = |hit: &&Value| hit["snippet"].as_str().unwrap().contains(words);
        let found: Vec<&Value> = hits.as_array().unwrap().iter().filter(has_words).collect();
        assert_eq!(found.len(), 1, "{words} in {hits:#}");
        found[0].clone()
    }

    #[track_caller]
    pub fn note_id(&self, kind: &str, words: &str) -> String {
        self.note(kind, words)["id"].as_str().unwrap().to_owned()
    }
}
