//! The variables that tell a client where to send a prompt, which a service would not have.

use std::collections::BTreeMap;
use std::path::Path;

use glob::Pattern;
use xscript_agents::Agent;

use crate::config::{Installed, RecordedPath};
use crate::places::variable;

pub(crate) fn of_this_shell() -> BTreeMap<String, RecordedPath> {
    let mut variables = BTreeMap::new();
    for agent in Agent::descriptions() {
        let Some(prompting) = agent.prompting else { continue };
        let patterns: Vec<_> = prompting.routing_variables.iter().flat_map(|it| Pattern::new(it)).collect();
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name.to_str().filter(|name| patterns.iter().any(|it| it.matches(name))) {
                variables.insert(name.into(), RecordedPath(value.into()));
            }
        }
        // As it is spelled, since Claude Code finds its login in the keychain by that.
        let name = agent.root_variable;
        if let Some(root) = variable(name).filter(|root| root.is_absolute()) {
            variables.insert(name.into(), RecordedPath(root));
        }
    }
    variables
}

/// A moved root counts even without its variable, which releases up to 0.2.0 did not record.
pub(crate) fn recorded(installed: &Installed, home: &Path) -> BTreeMap<String, RecordedPath> {
    let mut variables = installed.variables.clone();
    for (agent, roots) in installed.roots.iter().filter(|(agent, _)| agent.description().prompting.is_some())
    {
        let about = agent.description();
        if let Some(moved) = roots.first().filter(|root| root.0 != home.join(about.home_folder)) {
            variables.entry(about.root_variable.into()).or_insert(moved.clone());
        }
    }
    variables
}
