//! The formats, which of them can have which scenes, and the macro that makes a test of each pair.

use xscript_agents::Agent;

/// The fixture of a format.
macro_rules! client {
    (claude) => {
        crate::clients::Claude
    };
    (codex) => {
        crate::clients::Codex::Paginated
    };
    (codex_legacy) => {
        crate::clients::Codex::Legacy
    };
    (pi) => {
        crate::clients::Pi
    };
    (gemini) => {
        crate::clients::Gemini::Lines
    };
    (gemini_json) => {
        crate::clients::Gemini::Document
    };
    (opencode2) => {
        crate::clients::OpenCode::Version2
    };
    (opencode1) => {
        crate::clients::OpenCode::Version1
    };
    (opencode_storage) => {
        crate::clients::OpenCode::Storage
    };
    (copilot) => {
        crate::clients::Copilot::Folder
    };
    (copilot_flat) => {
        crate::clients::Copilot::Flat
    };
    (copilot_json) => {
        crate::clients::Copilot::Document
    };
}

/// Gives the formats of a group to another macro, as its first argument.
macro_rules! with_formats {
    (all, $($then:tt)+) => {
        with_formats! { [claude codex codex_legacy pi gemini gemini_json opencode2 opencode1 opencode_storage
                         copilot copilot_flat copilot_json], $($then)+ }
    };
    (in_files, $($then:tt)+) => {
        with_formats! { [claude codex codex_legacy pi gemini gemini_json copilot copilot_flat copilot_json],
                        $($then)+ }
    };
    (in_lines, $($then:tt)+) => {
        with_formats! { [claude codex codex_legacy pi gemini copilot copilot_flat], $($then)+ }
    };
    (in_rows, $($then:tt)+) => {
        with_formats! { [opencode2 opencode1 opencode_storage], $($then)+ }
    };
    // Gemini CLI's document has no record of a rewind, and Copilot CLI had none while its files were flat.
    (undoing, $($then:tt)+) => {
        with_formats! { [claude codex codex_legacy pi gemini opencode2 opencode1 opencode_storage copilot],
                        $($then)+ }
    };
    // A session of Pi or Gemini CLI stays in the folder where it began.
    (moving, $($then:tt)+) => {
        with_formats! { [claude codex codex_legacy opencode2 opencode1 opencode_storage copilot], $($then)+ }
    };
    // Copilot CLI's subagents are lines of their parent's transcript.
    (delegating, $($then:tt)+) => {
        with_formats! { [claude codex codex_legacy pi gemini opencode2 opencode1 opencode_storage], $($then)+ }
    };
    // Gemini CLI's work in their parent's folder.
    (delegating_elsewhere, $($then:tt)+) => {
        with_formats! { [claude codex codex_legacy pi opencode2 opencode1 opencode_storage], $($then)+ }
    };
    (with_side_files, $($then:tt)+) => {
        with_formats! { [claude codex codex_legacy pi gemini gemini_json opencode2 opencode1 opencode_storage
                         copilot], $($then)+ }
    };
    // Copilot CLI's older files say nothing of their project.
    (with_project, $($then:tt)+) => {
        with_formats! { [claude codex codex_legacy pi gemini gemini_json opencode2 opencode1 opencode_storage
                         copilot], $($then)+ }
    };
    // Gemini CLI's document has only the hash of its folder, which says nothing of the folders around it.
    (with_path, $($then:tt)+) => {
        with_formats! { [claude codex codex_legacy pi gemini opencode2 opencode1 opencode_storage copilot],
                        $($then)+ }
    };
    ([$($format:ident)+], $then:ident!($($arguments:tt)*)) => {
        $then! { [$($format)+] $($arguments)* }
    };
}

/// `scenes!(GROUP: a, b)` makes the tests `a::claude`, `a::codex` and so on, each of which calls `a` with a fixture.
/// `scenes!(GROUP: a(Type: x = X, y = Y))` makes `a::x::claude`, which also passes `Type::X`.
macro_rules! scenes {
    ($group:tt: $($scene:ident),+ $(,)?) => {
        $(mod $scene {
            with_formats! { $group, tests!(super::$scene, ()) }
        })+
    };
    ($group:tt: $scene:ident($kind:ident: $($name:ident = $variant:ident),+ $(,)?)) => {
        mod $scene {
            $(mod $name {
                with_formats! { $group, tests!(super::super::$scene, (super::super::$kind::$variant)) }
            })+
        }
    };
}

macro_rules! tests {
    ([$($format:ident)+] $scene:path, $more:tt) => {
        $(#[test]
        fn $format() {
            play!($scene, $format, $more);
        })+
    };
}

macro_rules! play {
    ($scene:path, $format:ident, ($($more:expr)?)) => {
        $scene(&client!($format) $(, $more)?)
    };
}

/// The fixtures themselves, as a slice.
macro_rules! fixtures {
    ([$($format:ident)+]) => {
        &[$(&client!($format)),+]
    };
}

macro_rules! agents {
    ([$($format:ident)+]) => {
        &[$(client!($format).agent()),+]
    };
}

// `Agent` is not exhaustive, so no `match` could insist on this.
const _: () = {
    let covered: &[Agent] = with_formats!(all, agents!());
    let mut agent = 0;
    while agent < Agent::ALL.len() {
        let mut format = 0;
        while covered[format] as usize != Agent::ALL[agent] as usize {
            format += 1;
            assert!(format < covered.len(), "an agent has no fixture in tests/agents/clients");
        }
        agent += 1;
    }
};
