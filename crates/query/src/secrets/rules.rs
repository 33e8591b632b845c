//! What a credential looks like. A rule cannot be added without a sample, which the tests check.

/// The secret is the first group of the pattern that takes part in a match.
pub(super) struct Rule {
    pub(super) name: &'static str,
    /// The pattern is compiled and run only if the text holds one of these, in any case.
    pub(super) hints: &'static [&'static str],
    pub(super) pattern: &'static str,
    /// Text with a secret, in two pieces so that scanners do not take this file for a leak, and what follows it.
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests read it"))]
    pub(super) sample: Sample,
}

#[cfg_attr(not(test), expect(dead_code, reason = "the tests read it"))]
pub(super) struct Sample {
    pub(super) before: &'static str,
    pub(super) secret: [&'static str; 2],
    pub(super) after: &'static str,
}

/// A token that stands alone. In raw JSON, the start of a line is the letter of an escape.
macro_rules! token {
    ($name:literal, $hints:expr, $pattern:literal, $start:literal, $rest:expr) => {
        Rule {
            name: $name,
            hints: &$hints,
            pattern: concat!(
                r"(?:^|[^A-Za-z0-9]|\\[nrt]|\\u[0-9a-f]{4}|%[0-9A-F]{2}|\[[0-9;]*m)(",
                $pattern,
                ")"
            ),
            sample: Sample { before: "use ", secret: [$start, $rest], after: " here" },
        }
    };
}

const MIXED: &str = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6kL9n";
const HEX: &str = "0a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d4e5f60718293a4b5c6d7e8f9";

/// Names that say that their value is a secret. `max_tokens` and `token_count` do not end this way.
macro_rules! secret_name {
    () => {
        r"(?i:(?:secret|passw(?:or)?d|passphrase|[_.-]pass|[_.-]pwd|token|credentials?|(?:api|access|account|private|secret|signing|encryption|license|master|auth)[_.-]?key)(?:[_-]?(?:base|value|id|[0-9]|prod(?:uction)?|staging|dev|test|live|old|new))?)"
    };
}

pub(super) const ASSIGNMENT: &str = "assignment";
pub(super) const FLAG: &str = "password-flag";
pub(super) const GENERATED: &str = "password-variable";
pub(super) const SECRET_KEY: &str = concat!(secret_name!(), "$");

pub(super) const RULES: &[Rule] = &[
    Rule {
        name: "private-key",
        hints: &["private key"],
        // With no end line, as in a text that was cut short, it takes all that could be the key,
        // across the line numbers that tools put in front.
        pattern: r"(?s)(-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:(?:[^-]|-{1,4}[^-])*-{5,}END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----|(?:(?:\s|\\+[nrt]|\d+(?:\xe2\x86\x92|:)?|(?:Proc-Type|DEK-Info): [\w,-]+)*[A-Za-z0-9+/=]{16,})+))",
        sample: Sample {
            before: "key:\n",
            secret: [
                "-----BEGIN RSA PRIVATE",
                " KEY-----\nMIIBOgIBAAJBAKj34GkxFhD9\n-----END RSA PRIVATE KEY-----",
            ],
            after: "\ndone",
        },
    },
    token!("anthropic-key", ["sk-ant-"], r"sk-ant-[\w-]{16,}", "sk-ant-api03-", MIXED),
    token!(
        "api-key",
        ["sk-"],
        r"sk-(?:(?:proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20}[\w-]*)",
        "sk-proj-",
        MIXED
    ),
    token!(
        "model-key",
        ["xai-", "gsk_", "pplx-", "r8_", "hf_"],
        r"(?:xai-|gsk_|pplx-|r8_|hf_)[A-Za-z0-9]{30,}",
        "hf_",
        MIXED
    ),
    token!("aws-key-id", ["akia", "asia"], r"A[KS]IA[A-Z0-9]{16}\b", "AKIA", "Q3EXAMPLE7Z2N5PB"),
    token!(
        "github-token",
        ["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})",
        "ghp_",
        MIXED
    ),
    token!("gitlab-token", ["glpat-", "glrt-", "gldt-"], r"gl(?:pat|rt|dt)-[\w.-]{19,}\w", "glpat-", MIXED),
    token!(
        "slack-token",
        ["xox", "xapp-"],
        r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
        "xoxb-1234567890-",
        MIXED
    ),
    token!(
        "stripe-key",
        ["k_live_", "k_test_", "whsec_"],
        r"(?:[sr]k_(?:live|test)_|whsec_)[A-Za-z0-9]{16,}",
        "sk_live_",
        MIXED
    ),
    token!(
        "google-key",
        ["aiza", "ya29.", "gocspx-"],
        r"(?:AIza[\w-]{30,}|ya29\.[\w.-]{20,}\w|GOCSPX-[\w-]{20,})",
        "AIza",
        MIXED
    ),
    token!(
        "registry-token",
        ["npm_", "pypi-", "dckr_pat_"],
        r"(?:npm_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}|dckr_pat_[\w-]{20,})",
        "npm_",
        MIXED
    ),
    token!("sendgrid-key", ["sg."], r"SG\.[\w-]{20,}\.[\w-]{30,}", "SG.aB3dE6gH9jK2mN5pQ8sT1v.", MIXED),
    token!(
        "service-token",
        ["_v1_", "shp", "lin_api_", "sbp_", "ntn_", "hvs.", "sntry"],
        r"(?:do[opr]_v1_|shp(?:at|ss|ca)_|lin_api_|sbp_|ntn_|hvs\.|sntry[su]_)[\w-]{30,}",
        "dop_v1_",
        HEX
    ),
    token!(
        "age-key",
        ["age-secret-key-"],
        r"AGE-SECRET-KEY-[A-Z0-9-]{40,}",
        "AGE-SECRET-KEY-",
        "1QQPZRY9X8GF2TVDW0S3JN54KHCE6MUA7LQPZRY9X8GF2TVDW0S3JN54KHC"
    ),
    token!(
        "jwt",
        ["eyj"],
        r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",
        "eyJhbGciOiJIUzI1NiJ9.",
        "eyJzdWIiOiIxMjM0In0.aB3dE6gH9jK2mN5pQ8sT1vW4"
    ),
    Rule {
        name: "webhook",
        hints: &["hooks.slack.com", "/api/webhooks/"],
        pattern: r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
        sample: Sample {
            before: "https://hooks.slack.com/services/",
            secret: ["T0000/B0000/", MIXED],
            after: "",
        },
    },
    Rule {
        name: "url-password",
        hints: &["://"],
        pattern: r#"://[^\s:/@"'\\]*:([^\s/"'\\]+|[A-Za-z][\w+=-]*/[\w/+=-]*)@[\w\[]"#,
        sample: Sample {
            before: "postgres://app:",
            secret: ["hunt@", "er2"],
            after: "@db.example.com:5432/shop",
        },
    },
    Rule {
        name: "authorization",
        hints: &["bearer ", "authorization"],
        pattern: r#"(?i:authorization\\*["']?\s*[:=]\s*\\*["']?(?:basic|token|bearer) ([\w.~+/=-]{8,})|\bbearer ([\w.~+/=-]*[0-9][\w.~+/=-]{15,}))"#,
        sample: Sample { before: "-H 'Authorization: Basic ", secret: ["ZGV2Omh1", "bnRlcjI="], after: "'" },
    },
    Rule {
        name: FLAG,
        hints: &[
            "--password",
            "--token",
            "--api-key",
            "-secret",
            "curl ",
            "sshpass",
            "mysql",
            " login ",
            "configure set",
        ],
        pattern: r#"--password(?: +|=)\\*(?:"([^"\\\n]{6,})\\*"|'([^'\n]{6,})')|(?:(?:--(?:password|token|api-key|client-secret)(?: +|=)|(?:docker|podman) login(?: [^\s|;&]+){0,8} -p +|configure set aws_(?:secret_access_key|session_token) +|sshpass -p *|mysql\w*(?: [^\n|;&]*?)? -p)\\*["']?|curl [^\n|;]*?(?:-u|--user) +\\*["']?[\w.@-]+:)([^\s"'\\-][^\s"'\\]{5,})"#,
        sample: Sample {
            before: "curl -sS -u dev:",
            secret: ["hunter", "2hunter2"],
            after: " https://example.com",
        },
    },
    Rule {
        name: "connection-password",
        hints: &[";password=", ";pwd="],
        pattern: r#"(?i);(?:password|pwd)=([^\s;"'\\]{4,})"#,
        sample: Sample {
            before: "Server=db;User Id=app;Password=",
            secret: ["let", "mein"],
            after: ";Port=1",
        },
    },
    Rule {
        name: "cookie",
        hints: &["cookie: "],
        pattern: r#"(?i)cookie: ((?:[\w.-]+=[^\s;"'\\]*; ?)*[\w.-]+=[\w.%+/=-]{16,}(?:; ?[\w.-]+=[^\s;"'\\]*)*)"#,
        sample: Sample { before: "-H 'Cookie: ", secret: ["theme=dark; sid=", MIXED], after: "'" },
    },
    Rule {
        // Any variable may be called a key, so only a long value with a digit in it counts.
        name: "key-variable",
        hints: &["_key="],
        pattern: r#"[A-Z0-9]_KEY=\\*["']?([A-Za-z+]*[0-9][A-Za-z0-9+/]{23,}=*|[A-Za-z+]{8,}[0-9][A-Za-z0-9+/]{15,}=*)"#,
        sample: Sample { before: "MAPS_KEY=", secret: ["q7Rt", MIXED], after: " make" },
    },
    Rule {
        // Signs that would end any other value are common in a generated password.
        name: GENERATED,
        hints: &["pass"],
        pattern: r#"(?:PASSW(?:OR)?D\w{0,16}=|(?:\b|\\n)(?:PASS=|pass: ))\\*["']?([^\s"'\\]{6,})"#,
        sample: Sample { before: "PASS=", secret: ["Tr0u(b", "4dor&3"], after: " make" },
    },
    Rule {
        name: ASSIGNMENT,
        hints: &["secret", "pass", "pwd", "token", "credential", "key"],
        pattern: concat!(
            secret_name!(),
            // The end of a quoted name or a subscript, then the sign, perhaps after a type.
            r#"\\*["']?\]?[ \t]*(?::[ \t]*(?:&(?:'static )?)?\w+[ \t]+=|:=|=>|[:=])[ \t]*"#,
            r#"(?:\\*"([^"\\\n]{4,})\\*"|'([^'\n]{4,})'|`?([^\s"'`\\,;&=<>(){}\[\]][^\s"'`\\,;&<>(){}\[\]]{3,}[(\[]?))"#
        ),
        sample: Sample {
            before: "export DB_PASSWORD=",
            secret: ["correct-horse", "-battery"],
            after: " && make",
        },
    },
];
