//! Paths as git prints them.

/// A path with `"`, `\` or a control character is in quotes, and escaped as in C.
pub(crate) fn unquoted(printed: &str) -> String {
    let Some(escaped) = printed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return printed.to_owned();
    };
    let mut path = Vec::new();
    let mut bytes = escaped.bytes();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            path.push(byte);
            continue;
        }
        path.push(match bytes.next().unwrap_or(b'\\') {
            b'a' => 0x07,
            b'b' => 0x08,
            b't' => b'\t',
            b'n' => b'\n',
            b'v' => 0x0b,
            b'f' => 0x0c,
            b'r' => b'\r',
            first @ b'0'..=b'3' => {
                bytes.by_ref().take(2).fold(first - b'0', |code, digit| (code << 3) | (digit & 7))
            }
            other => other,
        });
    }
    String::from_utf8_lossy(&path).into_owned()
}
