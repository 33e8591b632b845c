//! Checks the arguments of a call against its tool's parameters.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::Value;
use xscript_query::{Filter, Timestamp};

use crate::tools::Tool;

/// The arguments of every tool; those that a tool does not take keep their defaults.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Arguments {
    pub(crate) session: String,
    pub(crate) query: String,
    pub(crate) raw: bool,
    pub(crate) limit: Option<usize>,
    pub(crate) from: Option<u64>,
    pub(crate) to: Option<u64>,
    pub(crate) offset: usize,
    project: Option<String>,
    agent: Option<String>,
    since: Option<String>,
    until: Option<String>,
}

fn moment(text: &str, end_of_day: bool) -> Result<Timestamp, String> {
    let day = || {
        let date = text.parse::<Date>().ok().filter(|_| !text.contains(':'))?;
        TimeZone::UTC.to_timestamp(if end_of_day { date.tomorrow().ok()? } else { date }.into()).ok()
    };
    let advice = || format!("{text:?} is not a time; give 2026-03-01 or 2026-03-01T14:00:00Z");
    text.parse().ok().or_else(day).ok_or_else(advice)
}

/// To JSON Schema, `5.0` is an integer.
fn whole_number(value: &Value) -> Option<u64> {
    let number = value.as_f64().filter(|_| value.is_f64())?;
    let fits = number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&number);
    fits.then_some(number as u64)
}

impl Arguments {
    pub(crate) fn parse(tool: Tool, mut given: JsonObject) -> Result<Arguments, String> {
        // Models often fill in what they mean to leave out.
        given.retain(|_, value| !value.is_null() && value != "");
        let parameters = tool.parameters();
        for (name, value) in &mut given {
            let Some(parameter) = parameters.iter().find(|it| it.name == name) else {
                let names: Vec<_> = parameters.iter().map(|it| it.name).collect();
                return Err(format!("it takes {}, not {name:?}", names.join(", ")));
            };
            if let Some(number) = whole_number(value) {
                *value = number.into();
            }
            let (fits, wanted) = match parameter.kind {
                "integer" => (value.is_u64(), "a whole number, not negative"),
                "boolean" => (value.is_boolean(), "true or false"),
                _ => (value.is_string(), "a string"),
            };
            if !fits {
                return Err(format!("{name} must be {wanted}"));
            }
        }
        if let Some(missing) = parameters.iter().find(|it| it.is_required && !given.contains_key(it.name)) {
            return Err(format!("{} is required", missing.name));
        }
        let arguments: Arguments =
            serde_json::from_value(Value::Object(given)).map_err(|it| it.to_string())?;
        if arguments.to.is_some_and(|to| to < arguments.from.unwrap_or(1)) {
            return Err("to is before from; lines are counted from 1".into());
        }
        if arguments.limit == Some(0) {
            return Err("limit must be 1 or more".into());
        }
        Ok(arguments)
    }

    pub(crate) fn filter(&self) -> Result<Filter, String> {
        let mut filter = Filter::default();
        if let Some(project) = &self.project {
            if project.split('/').next().is_some_and(|first| matches!(first, "." | ".." | "~")) {
                return Err("project must be an absolute folder, or part of one".into());
            }
            filter = filter.project(project);
        }
        if let Some(agent) = &self.agent {
            filter = filter.agent(agent.parse().map_err(|_| "agent must be claude, codex or pi")?);
        }
        if let Some(since) = &self.since {
            filter = filter.since(moment(since, false)?);
        }
        if let Some(until) = &self.until {
            filter = filter.until(moment(until, true)?);
        }
        Ok(filter)
    }
}
